"""What answers questions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from spatio_robot import SpatioError

from spatio_perception.io.visuals import Visuals

MAX_QUESTION = 4000
# The module where it was taught to answer; the module always; the backbone alone; or measuring.
ANSWERERS = ("auto", "module", "base", "scene")


class Answer(NamedTuple):
    text: str
    prompt: str  # as the model got it, with each run of image tokens written once and counted
    spatial: bool = False  # whether the module had a part in it


class DetailedAnswer(Answer):
    """An answer with what modules found out about it, as JSON values."""

    details: dict[str, object]


def details_of(answer: Answer) -> dict[str, object]:
    return getattr(answer, "details", {})


def with_details(answer: Answer, text: str | None = None, /, **details: object) -> Answer:
    detailed = DetailedAnswer(answer.text if text is None else text, *answer[1:])
    detailed.details = {**details_of(answer), **details}
    return detailed


class Answerer(Protocol):
    identity: dict[str, object]  # what its answers depend on, for results
    sampler: str  # its own way to choose a video's frames, and how many
    frames: int
    shares_prefill: bool  # whether questions asked together cost less than one by one

    def answer(
        self, visuals: Visuals, questions: Sequence[str], max_new_tokens: int = 64
    ) -> list[Answer]:
        """Greedy answers, each as if its question had been the only one."""


def check_question(question: str, what: str = "question") -> None:
    if not question.strip():
        raise SpatioError(f"The {what} is empty.")
    if len(question) > MAX_QUESTION:
        raise SpatioError(f"The {what} has {len(question)} characters. At most {MAX_QUESTION}.")
    try:
        question.encode()
    except UnicodeError as error:
        raise SpatioError(f"The {what} is not valid Unicode text.") from error


def check_answerer(kind: str) -> None:
    if kind not in ANSWERERS:
        raise SpatioError(f"Unknown answerer {kind!r}. Choose from {', '.join(ANSWERERS)}.")
