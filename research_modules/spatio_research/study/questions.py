"""Marking answers, and recording those of the local model and of the ones that it may defer to."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from spatio_perception import Perceiver
from spatio_perception.answering.answerer import Answerer, details_of
from spatio_perception.language.point_questions import ANSWERS, answer_in_words, read_answer
from spatio_perception.scene.serialization import array_to_json
from spatio_sim.benchmarks.marking import mark_answer
from spatio_sim.benchmarks.photo_questions import TOLERANCE
from spatio_sim.datasets.prints import PAINTS
from spatio_sim.datasets.questions import Question

from spatio_research.common.probing import Probe, probe_of
from spatio_research.study.quizzes import Quiz, everyday_quiz, point_quiz, small_quiz

LONGEST_ANSWER = 8  # tokens
LONGEST_SENTENCE = 24  # tokens, for an answer module, which answers in sentences
FIRST_UNSEEN = 10_000  # the quizzes from this number on are never fitted on
BE_BRIEF = " Answer with a single word or number."


def quiz(number: int, each: int = 1) -> tuple[np.ndarray, list[Question]]:
    """Return a picture, and questions about it for a closed-vocabulary model."""
    return small_quiz(number, each)[:2]


def object_quiz(is_open: bool, number: int) -> Quiz:
    """Return questions about objects that this kind of model can name."""
    return everyday_quiz(number) if is_open else small_quiz(number)


def module_quiz(is_open: bool, number: int) -> Quiz:
    """Return questions for this kind of model's module: about marked points, or about plain shapes."""
    return point_quiz(number) if is_open else small_quiz(number)


def longest_answer(is_open: bool) -> int:
    return LONGEST_SENTENCE if is_open else LONGEST_ANSWER


def taught_answer(question: Question) -> str:
    """Return the right answer, in the words that a module is taught."""
    if question.topic not in ANSWERS:
        return question.answer
    if isinstance(question.truth, str):
        return answer_in_words(question.topic, question.truth)
    return answer_in_words(question.topic, "A", question.truth / 100)


def mark(answer: str, question: Question) -> float:
    """Return a mark from 0 to 1. Answers about points are right or wrong, as on photographs."""
    if question.topic == "colour":
        named = re.search(rf"\b({'|'.join(PAINTS)})\b", answer.lower())
        return float(named is not None and named[0] == question.truth)
    if question.topic not in ANSWERS:
        return mark_answer(answer, question.truth) or 0.0
    letter, metres = read_answer(question.topic, answer) or ("", 0.0)
    if isinstance(question.truth, str):
        return float(letter == question.truth)
    return float(letter != "B" and abs(100 * metres / question.truth - 1) <= TOLERANCE)


def record_answers(answerer: Answerer, brief: bool, is_open: bool, number: int) -> dict[str, Any]:
    asked = object_quiz(is_open, number)
    texts = [question.text + BE_BRIEF * brief for question in asked.questions]
    started = time.process_time()
    answers = answerer.answer(asked.visuals, texts, longest_answer(is_open))
    return {
        "topics": [question.topic for question in asked.questions],
        "answers": [answer.text for answer in answers],
        "marks": [
            0.0 if "declined" in details_of(answer) else mark(answer.text, question)
            for answer, question in zip(answers, asked.questions, strict=True)
        ],
        "seconds": time.process_time() - started,
    }


def record_local_answers(perceiver: Perceiver, number: int) -> dict[str, Any]:
    is_open = perceiver.knows_any_name
    record = record_answers(perceiver.answerer("module"), False, is_open, number)
    asked = object_quiz(is_open, number)
    texts = [question.text for question in asked.questions]
    started = time.process_time()
    states, confidences = inner_states(probe_of(perceiver, asked.image), texts, record["answers"])
    return {
        **record,
        "states": array_to_json(states),
        "confidences": confidences.tolist(),
        "probing_seconds": time.process_time() - started,
    }


@torch.no_grad()
def inner_states(
    probe: Probe, questions: Sequence[str], answers: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return each answer's (width,) state at its last token, and its mean log probability.

    A long answer is cut where the recorded ones were.
    """
    probe.prepare(questions)
    replays = [
        probe.replay(question, probe.answer_ids(answer)[:LONGEST_SENTENCE])
        for question, answer in zip(questions, answers, strict=True)
    ]
    states = torch.stack([replay.states[-1] for replay in replays]).float().cpu().numpy()
    return states, np.array([float(replay.log_probabilities.mean()) for replay in replays])
