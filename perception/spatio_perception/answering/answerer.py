"""What answers questions, and finding the one that ``--model`` names."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from spatio_robot import Camera, Plugins, SpatioError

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


def load_answerer(
    model: str | Path | None = None,
    device: str = "auto",
    dtype: str = "auto",
    spatial: bool = True,
    *,
    kind: str = "auto",
    camera: Camera | None = None,
    plugins: Plugins | None = None,
) -> Answerer:
    """A Spatio checkpoint (by default the shipped one), SmolVLM2, InternVL or official SpatioLM.

    Give a folder or a hub id, or ``URL#NAME`` for an OpenAI-compatible endpoint. ``kind`` is "auto",
    "module", "base", or "scene", which measures, through the ``camera`` if there is one.
    """
    check_answerer(kind)
    if not spatial and kind in ("module", "scene"):
        raise SpatioError(f"The {kind} answerer needs the SV module, and that was switched off.")
    if camera and kind != "scene":
        raise SpatioError("Only the scene answerer uses a calibration. Add --answerer scene.")
    if plugins and (plugins.all("answer") or plugins.all("model")):
        from spatio_perception.perceiver import Perceiver

        # These modules need the model itself, and so a Spatio checkpoint.
        perceiver = Perceiver.load(model, device, dtype).plug_in(plugins)
        return perceiver.answerer(kind if spatial else "base", camera)
    if str(model).lower().startswith(("http://", "https://")) and kind in ("auto", "base"):
        from spatio_perception.answering.endpoint import Endpoint

        return Endpoint(str(model))
    from spatio_perception.answering.local import LocalAnswerer
    from spatio_perception.model import checkpoint
    from spatio_perception.perceiver import Perceiver

    folder, spatial = checkpoint.find(model), spatial and kind != "base"
    if kind == "scene" or (folder and spatial):
        return Perceiver.load(model, device, dtype).answerer(kind, camera)
    answerer = LocalAnswerer.load(
        checkpoint.read_config(folder).backbone if folder else str(model), device, dtype, spatial
    )
    if kind == "module" and not answerer.identity["spatial"]:
        raise SpatioError(f"{model} has no SV module to answer with.")
    return answerer
