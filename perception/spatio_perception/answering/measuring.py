"""Answering by measuring the Scene: find the things, and then count or compare them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np
from spatio_robot import Camera, SpatioError

from spatio_perception.answering.answerer import Answer, check_question
from spatio_perception.io.visuals import Visuals
from spatio_perception.language.meaning import TOPICS, UNITS
from spatio_perception.scene.perception import Perception
from spatio_perception.scene.world import SceneObject

if TYPE_CHECKING:
    from spatio_perception.language.reading import Phrase, Reading

_OF_ONE_THING = ("name", "count", "range", "width", "height")
_DIGITS = {"cm": 1, "mm": 0, "m": 3, "in": 2}
_CANNOT = (
    "I cannot measure that. Ask how many, how far, how wide or how tall, or which of two things "
    "is left, right, nearer or farther."
)


class Grounder(Protocol):
    """What answerers need of a ``Perceiver``."""

    identity: str

    def understand(self, text: str) -> Reading | None: ...

    def ground(
        self, image: np.ndarray, camera: Camera | None, phrases: Mapping[str, Phrase | None]
    ) -> Perception: ...


class SceneAnswerer:
    """With a calibrated ``camera`` it is exact to millimetres, and without one to about a tenth."""

    sampler, frames, shares_prefill = "centres", 1, True

    def __init__(self, perceiver: Grounder, camera: Camera | None = None) -> None:
        self._perceiver, self._camera = perceiver, camera
        self.identity: dict[str, object] = {"model": perceiver.identity, "answerer": "scene"}

    def answer(
        self, visuals: Visuals, questions: Sequence[str], max_new_tokens: int = 64
    ) -> list[Answer]:
        if len(visuals.images) != 1:
            raise SpatioError(
                f"The scene answerer measures one picture, not {len(visuals.images)}."
            )
        for question in questions:
            check_question(question)
        readings = [self._perceiver.understand(question) for question in questions]
        phrases = {
            phrase.text: phrase
            for reading in filter(None, readings)
            for phrase in filter(None, (reading.object, reading.destination))
        }
        seen = self._perceiver.ground(visuals.images[0], self._camera, phrases)
        return [
            Answer(_answer(reading, seen), question, True)
            for reading, question in zip(readings, questions, strict=True)
        ]


def _answer(reading: Reading | None, seen: Perception) -> str:
    if reading is None or reading.verb not in (*TOPICS, "name"):
        return _CANNOT
    phrases = [phrase for phrase in (reading.object, reading.destination) if phrase]
    if len(phrases) != (1 if reading.verb in _OF_ONE_THING else 2):
        return _CANNOT
    things: list[SceneObject] = []
    for phrase in phrases:
        matches = seen.scene.matches[phrase.text]
        if not phrase.known:
            return f'I do not know the words "{phrase.text}".'
        if reading.verb == "count":
            return str(len(matches))
        if len(matches) != 1:
            return f'I see {"several things" if matches else "nothing"} that "{phrase.text}" could mean.'
        things += matches
    return _measure(reading, things, seen.camera)


def _measure(reading: Reading, things: Sequence[SceneObject], camera: Camera) -> str:
    positions = np.array([thing.position for thing in things])
    optical = camera.pose.inverse().apply(positions) if camera.base_from_camera else positions
    ranges = np.linalg.norm(optical, axis=1)
    lengths = {
        "range": ranges[0],
        "distance": np.linalg.norm(positions[0] - positions[-1]),
        "width": things[0].width,
        "height": things[0].height,
    }
    if reading.verb in lengths:
        return f"{lengths[reading.verb] / UNITS[reading.unit]:.{_DIGITS[reading.unit]}f} {reading.unit}"
    side = "left" if things[0].pixel[0] < things[-1].pixel[0] else "right"
    depth = "nearer" if ranges[0] < ranges[-1] else "farther"
    form, _, sense = reading.verb.partition(" ")
    holds = sense in (side, depth)
    return {
        "name": f"the {things[0].label}",
        "side": side,
        "depth": depth,
        "whether": "yes" if holds else "no",
        "which": f"the {things[0 if holds else -1].label}",
    }[form]
