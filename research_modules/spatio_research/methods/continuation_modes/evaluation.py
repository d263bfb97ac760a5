"""Whether the modes' entropy foretells a wrong answer, and whether their attributions are causal."""

from __future__ import annotations

import time
from functools import partial

import numpy as np
import torch
from scipy.stats import entropy, spearmanr
from spatio_sim.benchmarks.records import Record

from spatio_research.common.probing import Probe
from spatio_research.methods.continuation_modes.plugin import (
    REGIONS,
    Samples,
    centred_logit,
    draw_samples,
    injections,
)
from spatio_research.study.questions import LONGEST_ANSWER, mark, quiz
from spatio_research.study.rows import Row, auroc, beside, compare, first_against_rest
from spatio_research.study.study import Study

_TABLES, _SAMPLES, _BETA, _WRONG = 30, 16, 2.0, 0.75
_NUDGES = (-1.0, -0.1, 0.1, 1.0)


@torch.no_grad()
def _steering(probe: Probe, question: str, samples: Samples, signs: np.ndarray) -> float:
    """The rank correlation of a nudge to the five strongest injections with the centred logit."""
    strongest = (
        np.abs(samples.attributions[0, :-1]) >= np.sort(np.abs(samples.attributions[0, :-1]))[-5]
    )
    logits = []
    for nudge in _NUDGES:
        with injections(probe, torch.tensor(1 + nudge * signs * strongest).view(-1, len(REGIONS))):
            logits.append(float(centred_logit(probe.replay(question, samples.ids[0]))))
    return float(np.nan_to_num(spearmanr(_NUDGES, logits)[0]))


def _record(study: Study, number: int) -> Record:
    image, questions = quiz(number)
    answers, probe, rows = (
        study.answers("local")[number]["answers"],
        Probe(study.perceiver.model, image),
        [],
    )
    steering, rng = list[float](), np.random.default_rng(number)
    for question, answer in list(zip(questions, answers, strict=True))[number % 2 :: 2]:
        started = time.process_time()
        samples = draw_samples(probe, question.text, _SAMPLES, LONGEST_ANSWER)
        views = samples.view(_BETA, 0.5), samples.view(_BETA, 1.0)
        scores = [view.entropy(view.cluster()[0]) for view in views]
        rows.append(
            [
                *scores,
                entropy(samples.counts),
                mark(answer, question) < _WRONG,
                time.process_time() - started,
            ]
        )
        if len(samples.ids) > 1 and not steering and number % 3 == 0:
            signs = np.sign(samples.attributions[0, :-1])
            steering = [
                _steering(probe, question.text, samples, own)
                for own in (signs, rng.choice([-1, 1], len(signs)))
            ]
    return {"rows": np.array(rows, float).tolist(), "steering": steering}


def evaluate(study: Study) -> list[Row]:
    count = min(study.count(_TABLES), len(study.answers("local")))
    records = study.records("modes", count, partial(_record, study))
    ours, meaning, strings, wrong, seconds = np.array(
        [row for record in records for row in record["rows"]]
    ).T
    groups = [record["seed"] for record in records for _ in record["rows"]]
    scores = {"ours": ours, "meaning alone": meaning, "entropy of exact strings": strings}
    steered, at_random = np.reshape(
        [record["steering"] for record in records if record["steering"]], (-1, 2)
    ).T
    local = study.answers("local")
    plain = [local[number]["seconds"] / len(local[number]["marks"]) for number in groups]
    return [
        *first_against_rest(
            "AUROC for wrong answers", beside(scores, wrong), "AUROC", True, auroc, groups
        ),
        *compare(
            "time a question", seconds, {"the answer alone": plain}, "s", False, groups=groups
        ),
        *compare("logit follows a nudge", steered, {"random signs": at_random}, "Spearman", True),
    ]
