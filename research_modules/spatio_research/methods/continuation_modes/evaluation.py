"""Whether the modes' entropy foretells a wrong answer, and whether their attributions are causal.

An open-vocabulary model is asked about marked points, since that is where "auto" generates its answer.
"""

from __future__ import annotations

import time
from functools import partial

import numpy as np
import torch
from scipy.stats import entropy, spearmanr
from spatio_sim.benchmarks.records import Record

from spatio_research.common.probing import Probe, probe_of
from spatio_research.common.remotes import plain_answerer
from spatio_research.methods.continuation_modes.plugin import (
    REGIONS,
    Samples,
    centred_logit,
    draw_samples,
    injections,
)
from spatio_research.study.questions import inner_states, longest_answer, mark, module_quiz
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
    asked, longest = module_quiz(study.is_open, number), longest_answer(study.is_open)
    questions = asked.questions if study.is_open else asked.questions[number % 2 :: 2]
    texts, answerer = [one.text for one in questions], plain_answerer(study.perceiver, "module")
    started = time.process_time()
    answers = [answer.text for answer in answerer.answer(asked.visuals, texts, longest)]
    answered = time.process_time()
    probe = probe_of(study.perceiver, asked.image)
    drawn = [draw_samples(probe, text, _SAMPLES, longest) for text in texts]
    rows = [
        [
            *(view.entropy(view.cluster()[0]) for view in map(partial(own.view, _BETA), (0.5, 1))),
            entropy(own.counts),
            mark(answer, question) < _WRONG,
        ]
        for own, answer, question in zip(drawn, answers, questions, strict=True)
    ]
    seconds = np.array([time.process_time(), answered]) - started
    varied = [pair for pair in zip(texts, drawn, strict=True) if len(pair[1].ids) > 1]
    steering = []
    if varied and probe.writers and number % 3 == 0:
        signs = np.sign(varied[0][1].attributions[0, :-1])
        at_random = np.random.default_rng(number).choice([-1, 1], len(signs))
        steering = [_steering(probe, *varied[0], own) for own in (signs, at_random)]
    return {
        "rows": np.column_stack([rows, inner_states(probe, texts, answers)[1]]).tolist(),
        "seconds": (seconds / len(texts)).tolist(),
        "steering": steering,
    }


def evaluate(study: Study) -> list[Row]:
    records = study.records("answer-modes", study.count(_TABLES), partial(_record, study))
    # One mode has an entropy of zero but for rounding errors, which must not order the answers.
    rows = np.concatenate([own["rows"] for own in records]).round(9)
    ours, meaning, strings, wrong, confidence = rows.T
    groups = [record["seed"] for record in records for _ in record["rows"]]
    scores = {
        "ours": ours,
        "meaning alone": meaning,
        "entropy of exact strings": strings,
        "confidence": -confidence,
    }
    steered, at_random = np.reshape(
        [record["steering"] for record in records if record["steering"]], (-1, 2)
    ).T
    seconds, plain = np.transpose([record["seconds"] for record in records])
    return [
        *first_against_rest(
            "AUROC for wrong answers", beside(scores, wrong), "AUROC", True, auroc, groups
        ),
        *compare("time a question", seconds, {"the answer alone": plain}, "s", False),
        *compare("logit follows a nudge", steered, {"random signs": at_random}, "Spearman", True),
    ]
