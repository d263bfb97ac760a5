"""What answers questions, and finding the one that ``--model`` names."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from spatio_robot import SpatioError

from spatio_perception.visuals import Visuals

MAX_QUESTION = 4000


class Answer(NamedTuple):
    text: str
    prompt: str  # as the model got it, with each run of image tokens written once and counted


class Answerer(Protocol):
    identity: dict[str, object]  # what its answers depend on, for results
    sampler: str  # its own way to choose a video's frames, and how many
    frames: int
    shares_prefill: bool  # whether questions asked together cost less than one by one

    def answer(
        self, visuals: Visuals, questions: Sequence[str], max_new_tokens: int = 64
    ) -> list[Answer]:
        """Greedy answers, each as if its question had been the only one."""


def check_question(question: str) -> None:
    if not question.strip():
        raise SpatioError("The question is empty.")
    if len(question) > MAX_QUESTION:
        raise SpatioError(f"The question has {len(question)} characters. At most {MAX_QUESTION}.")
    try:
        question.encode()
    except UnicodeError as error:
        raise SpatioError("The question is not valid Unicode text.") from error


def load_answerer(
    model: str | Path | None = None, device: str = "auto", dtype: str = "auto", spatial: bool = True
) -> Answerer:
    """A Spatio checkpoint (by default the shipped one), SmolVLM2, InternVL or official SpatioLM.

    Give a folder or a hub id, or ``URL#NAME`` for an OpenAI-compatible endpoint.
    """
    if str(model).lower().startswith(("http://", "https://")):
        from spatio_perception.answering.endpoint import Endpoint

        return Endpoint(str(model))
    from spatio_perception.answering.local import LocalAnswerer

    return LocalAnswerer.load(model, device, dtype, spatial)
