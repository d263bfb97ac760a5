"""Questions about plain and hard tables, answered by the local model and by those it may defer to."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import torch
from spatio_perception import Perceiver, Visuals
from spatio_perception.answering.answerer import Answerer
from spatio_perception.scene.serialization import array_to_json
from spatio_sim.benchmarks.marking import mark_answer
from spatio_sim.datasets.questions import Question, sample_question_layout, sample_questions
from spatio_sim.datasets.training_data import stream
from spatio_sim.tasks.hard import harden
from spatio_sim.world.catalogue import COLOURS
from spatio_sim.world.world import World

from spatio_research.common.probing import Probe

LONGEST_ANSWER = 8
FIRST_UNSEEN = 10_000  # the quizzes from this number on are never fitted on
BE_BRIEF = " Answer with a single word or number."
_STREAM = 10


class Quiz(NamedTuple):
    image: np.ndarray
    questions: list[Question]


def quiz(number: int, each: int = 1) -> Quiz:
    """Two tables in three are hard. One question, on colour, is of a sort that the module was not taught."""
    rng = stream(0, _STREAM, number)
    layout = sample_question_layout(rng)
    with closing(World(harden(layout, rng, 0) if number % 3 else layout)) as world:
        questions, items = sample_questions(world, rng, "training", each), world.layout.items
        if world.visible_share(len(layout.items) - 1) > 0.5:
            container = items[len(layout.items) - 1]
            text = f"What colour is the {container.kind}?"
            questions.append(Question("colour", text, container.colour))
        return Quiz(world.photograph(), questions)


def mark(answer: str, question: Question) -> float:
    if question.topic == "colour":
        named = re.search("|".join(COLOURS), answer.lower())
        return float(named is not None and named[0] == question.truth)
    return mark_answer(answer, question.truth) or 0.0


def record_answers(answerer: Answerer, brief: bool, number: int) -> dict[str, Any]:
    image, questions = quiz(number)
    started = time.process_time()
    texts = [question.text + BE_BRIEF * brief for question in questions]
    answers = [answer.text for answer in answerer.answer(Visuals([image]), texts, LONGEST_ANSWER)]
    return {
        "topics": [question.topic for question in questions],
        "answers": answers,
        "marks": [mark(*pair) for pair in zip(answers, questions, strict=True)],
        "seconds": time.process_time() - started,
    }


def record_local_answers(perceiver: Perceiver, number: int) -> dict[str, Any]:
    record = record_answers(perceiver.answerer("module"), False, number)
    image, questions = quiz(number)
    texts = [question.text for question in questions]
    states, confidences = inner_states(Probe(perceiver.model, image), texts, record["answers"])
    return {**record, "states": array_to_json(states), "confidences": confidences.tolist()}


@torch.no_grad()
def inner_states(
    probe: Probe, questions: Sequence[str], answers: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Per answer: the state at its last token, and its mean log probability."""
    probe.prepare(questions)
    replays = [
        probe.replay(q, probe.answer_ids(a)) for q, a in zip(questions, answers, strict=True)
    ]
    states = torch.stack([replay.states[-1] for replay in replays]).float().cpu().numpy()
    return states, np.array([float(replay.log_probabilities.mean()) for replay in replays])
