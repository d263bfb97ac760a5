"""Describing dim tables, one after another, beside other choices of what to learn from.

A description scores the F1 of the colours that it names. Each is scored before it is learnt from.
"""

from __future__ import annotations

import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import torch
from spatio_sim.datasets.questions import sample_question_layout
from spatio_sim.datasets.training_data import stream
from spatio_sim.world.catalogue import COLOURS
from spatio_sim.world.world import World

from spatio_research.common.probing import Probe
from spatio_research.methods.fg_ttl.algorithm import SHARE, select
from spatio_research.methods.fg_ttl.plugin import Learner, Selector
from spatio_research.study.rows import Row, first_against_rest
from spatio_research.study.study import Study

_QUESTION = "List the objects on the table, with the colour of each."
_SHIFTED, _CLEAN, _BATCH, _LONGEST, _DIM, _STREAM = 24, 8, 8, 24, 0.35, 11


def _tables(study: Study, numbers: range, light: float) -> list[tuple[Probe, set[str]]]:
    tables = []
    for number in numbers:
        layout = replace(sample_question_layout(stream(0, _STREAM, number)), light=light)
        with closing(World(layout)) as world:
            probe = Probe(study.perceiver.model, world.photograph(), spatial=False)
        tables.append((probe, {item.colour for item in layout.items}))
    return tables


def _evenly(share: float, most_uncertain: bool = False) -> Selector:
    def choose(entropies: np.ndarray, prompt: int) -> tuple[np.ndarray, np.ndarray]:
        own = entropies[prompt:]
        keys = -own if most_uncertain else np.random.default_rng(len(entropies)).random(len(own))
        chosen = prompt + np.argsort(keys)[: max(1, int(share * len(own)))]
        return chosen, np.ones(len(chosen)) / max(1, len(chosen))

    return choose


@torch.no_grad()
def _describe(probe: Probe, truth: set[str]) -> tuple[list[int], list[float]]:
    """The answer, and its score and confidence."""
    answer = probe.sample(_QUESTION, 1, _LONGEST, None)[0]
    named = {colour for colour in COLOURS if colour in probe.text(answer).lower()}
    logs = probe.replay(_QUESTION, answer).log_probabilities[: max(1, len(answer))]
    return answer, [2 * len(named & truth) / (len(named) + len(truth)), float(logs.mean().exp())]


def evaluate(study: Study) -> list[Row]:
    count = study.count(_SHIFTED)
    shifted = _tables(study, range(count), _DIM)
    clean = _tables(study, range(count, count + study.count(_CLEAN)), 1.0)
    selectors: dict[str, Selector] = {
        "ours": select,
        "no adaptation": lambda *_: (np.zeros(0, int), np.zeros(0)),
        "all tokens": _evenly(1.0),
        "a random fifth": _evenly(SHARE),
        "the most uncertain fifth": _evenly(SHARE, most_uncertain=True),
    }

    def run(number: int) -> dict[str, list]:
        learner = Learner(study.perceiver.model, select=list(selectors.values())[number])
        during, seconds = [], []
        with learner.adapter.attached():
            for start in range(0, count, _BATCH):
                batch = [
                    (probe, *_describe(probe, truth)) for probe, truth in shifted[start:][:_BATCH]
                ]
                during += [marks for *_, marks in batch]
                started = time.process_time()
                learner.learn([(probe, _QUESTION, answer) for probe, answer, _ in batch])
                seconds.append((time.process_time() - started) / len(batch))
            after = [_describe(*table)[1][0] for table in clean]
        return {"during": during, "after": after, "seconds": seconds}

    runs = dict(
        zip(selectors, study.records(f"learning-{count}", len(selectors), run), strict=True)
    )
    during = {name: np.array(own["during"]) for name, own in runs.items()}

    def column(key: str) -> dict[str, list[float]]:
        return {name: own[key] for name, own in runs.items()}

    return [
        *first_against_rest(
            "score in dim light", {k: v[:, 0] for k, v in during.items()}, "%", True
        ),
        *first_against_rest("score in good light afterwards", column("after"), "%", True),
        *first_against_rest(
            "confidence less score", during, "%", False, lambda own: abs(np.diff(own.mean(0))[0])
        ),
        *first_against_rest(
            "time an update", dict(list(column("seconds").items())[::2]), "s", False
        ),
    ]
