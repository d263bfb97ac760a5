"""Describing dim tables, one after another, beside other choices of what to learn from.

A description scores the F1 of the everyday objects that it names. With a closed-vocabulary model, the
tables hold plain shapes, and their colours count instead. Each is scored before it is learnt from.
"""

from __future__ import annotations

import re
import time
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from spatio_sim.datasets.questions import sample_question_layout
from spatio_sim.datasets.training_data import stream
from spatio_sim.world.catalogue import COLOURS, CONTAINERS
from spatio_sim.world.objects.everyday import EVERYDAY
from spatio_sim.world.world import World

from spatio_research.common.probing import Probe
from spatio_research.methods.fg_ttl.baselines import SELECTORS
from spatio_research.methods.fg_ttl.plugin import Learner
from spatio_research.study.quizzes import everyday_layout
from spatio_research.study.rows import Row, first_against_rest
from spatio_research.study.study import Study

_OBJECTS = "List the objects on the table."
_COLOURS = "List the objects on the table, with the colour of each."
_SHIFTED, _CLEAN, _BATCH, _LONGEST, _DIM, _STREAM = 24, 8, 8, 24, 0.35, 11
_NOUNS = tuple(kind.split()[-1] for kind in (*EVERYDAY, *CONTAINERS))


class _Table(NamedTuple):
    probe: Probe
    question: str
    words: tuple[str, ...]  # that are looked for in a description
    truth: set[str]  # those of them that belong in it


def _table(study: Study, number: int, light: float) -> _Table:
    draw = everyday_layout if study.is_open else sample_question_layout
    layout = replace(draw(stream(0, _STREAM, number)), light=light)
    with closing(World(layout)) as world:
        probe = Probe(study.perceiver.model, world.photograph(), spatial=False)
    if study.is_open:
        return _Table(probe, _OBJECTS, _NOUNS, {item.kind.split()[-1] for item in layout.items})
    return _Table(probe, _COLOURS, COLOURS, {item.colour for item in layout.items})


def _f1(text: str, words: tuple[str, ...], truth: set[str]) -> float:
    # "We can see" names no can.
    named = set(re.findall(rf"\b({'|'.join(words)})(?:e?s)?\b(?! see| be\b)", text.lower()))
    return 2 * len(named & truth) / (len(named) + len(truth))


@torch.no_grad()
def _describe(table: _Table) -> tuple[list[int], list[float]]:
    """Return the answer's ids, and its score and confidence."""
    probe, question, words, truth = table
    answer = probe.sample(question, 1, _LONGEST, None)[0]
    logs = probe.replay(question, answer).log_probabilities[: max(1, len(answer))]
    return answer, [_f1(probe.text(answer), words, truth), float(logs.mean().exp())]


def evaluate(study: Study) -> list[Row]:
    count = study.count(_SHIFTED)
    shifted = [_table(study, number, _DIM) for number in range(count)]
    clean = [_table(study, count + number, 1.0) for number in range(study.count(_CLEAN))]

    def run(number: int) -> dict[str, list]:
        learner = Learner(study.perceiver.model, select=list(SELECTORS.values())[number])
        during, seconds = [], []
        with learner.adapter.attached():
            for start in range(0, count, _BATCH):
                batch = [(table, *_describe(table)) for table in shifted[start:][:_BATCH]]
                during += [marks for *_, marks in batch]
                started = time.process_time()
                learner.learn([(own.probe, own.question, answer) for own, answer, _ in batch])
                seconds.append((time.process_time() - started) / len(batch))
            after = [_describe(table)[1][0] for table in clean]
        return {"during": during, "after": after, "seconds": seconds}

    runs = dict(
        zip(SELECTORS, study.records(f"learning-{count}", len(SELECTORS), run), strict=True)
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
