"""Answering by measuring the Scene: find the things, and then count or compare them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from spatio_robot import Camera

from spatio_perception.answering.answerer import Answer, check_question, with_details
from spatio_perception.answering.queries import Query, read_query
from spatio_perception.answering.survey import Grounder, Survey, UnanswerableError
from spatio_perception.geometry.plane import Plane
from spatio_perception.geometry.trust import NO_TABLE
from spatio_perception.io.visuals import Visuals
from spatio_perception.language.meaning import UNITS
from spatio_perception.scene.relations import rests_on
from spatio_perception.scene.world import SceneObject

ESTIMATED = (
    "The scale is only estimated. To measure it, give a calibration with a pose, or a depth image."
)
_NONE = "Only separate objects on the table are looked for."
_STANDING = 1.3  # times the shorter side of its footprint, from which a thing stands
_DIGITS = {"cm": 1, "mm": 0, "m": 3, "in": 2}
_CANNOT = (
    "I cannot measure that. Ask how many, how far, how wide or how tall, what is in or on "
    "something, or which of two things is left, right, nearer or farther."
)


class SceneAnswerer:
    """``camera`` is the calibration of pictures that come with none of their own."""

    sampler, frames, shares_prefill = "centres", 1, True

    def __init__(self, perceiver: Grounder, camera: Camera | None = None) -> None:
        self._perceiver, self._camera = perceiver, camera
        self.identity: dict[str, object] = {"model": perceiver.identity, "answerer": "scene"}

    def calibrated(self, visuals: Visuals) -> Visuals:
        if self._camera is None or visuals.cameras:
            return visuals
        return replace(visuals, cameras=[self._camera] * len(visuals.images))

    def read(self, question: str, visuals: Visuals) -> Query | None:
        check_question(question)
        perceiver = self._perceiver
        return read_query(question, perceiver.understand, visuals.points, perceiver.knows_any_name)

    def answer(
        self, visuals: Visuals, questions: Sequence[str], max_new_tokens: int = 64
    ) -> list[Answer]:
        """A question that cannot be measured gets the reason as its answer, and ``declined``."""
        queries = [self.read(question, visuals) for question in questions]
        subjects = [subject for query in filter(None, queries) for subject in query.subjects]
        survey = Survey(self._perceiver, self.calibrated(visuals), subjects)
        warning = {"warning": survey.scene.doubt} if survey.scene.doubt else {}
        answers = []
        for query, question in zip(queries, questions, strict=True):
            try:
                text, details = _measure(query, survey)
            except UnanswerableError as reason:
                text, details = str(reason), {"declined": True}
            answers.append(with_details(Answer(text, question, True), **details, **warning))
        return answers


def length_in(metres: float | np.ndarray, unit: str) -> str:
    numbers = (f"{value / UNITS[unit]:.{_DIGITS[unit]}f}" for value in np.atleast_1d(metres))
    return f"{' x '.join(numbers)} {unit}"


def comparison(topic: str, first_is: Sequence[str], names: Sequence[str]) -> str:
    """Return the answer to a comparison, given the words, such as "left", that fit the first thing."""
    form, _, sense = topic.partition(" ")
    holds = sense in first_is
    return {
        "side": "left" if "left" in first_is else "right",
        "depth": "nearer" if "nearer" in first_is else "farther",
        "whether": "yes" if holds else "no",
        "which": names[0 if holds else -1],
    }[form]


def _measure(query: Query | None, survey: Survey) -> tuple[str, dict[str, object]]:
    if query is None:
        raise UnanswerableError(_CANNOT)
    topic, subjects = query.topic, query.subjects
    if topic == "count":
        count = len(survey.every(subjects[0]))
        return str(count), {} if count else {"note": _NONE}
    if topic in ("whether in", "whether on"):
        is_any = subjects[0].text.startswith(("a ", "an ", "any "))
        loads = survey.every(subjects[0]) if is_any else [survey.only(subjects[0])]
        held = _held(loads, survey.only(subjects[1]), topic)
        return "yes" if held else "no", {} if loads else {"note": _NONE}
    things = [survey.only(subject) for subject in subjects]
    if topic in ("what in", "what on"):
        held = _held(survey.scene.objects, things[0], topic)
        return ", ".join(f"the {thing.label}" for thing in held) or "nothing that I can see", {}
    if topic == "name":
        return f"the {things[0].label}", {}
    if (metres := _length(topic, things, survey)) is not None:
        details: dict[str, object] = {"scale": survey.scale}
        notes = [ESTIMATED] * (survey.scale == "estimated")
        if not all(map(survey.scene.shows_whole, things)):
            notes.append("The edge of the picture cuts off a thing that was measured.")
        return length_in(metres, query.unit), details | ({"note": " ".join(notes)} if notes else {})
    first, second = (_optical(thing, survey) for thing in things)
    first_is = (
        "left" if np.arctan2(*first[::2]) < np.arctan2(*second[::2]) else "right",
        "nearer" if np.linalg.norm(first) < np.linalg.norm(second) else "farther",
        "taller" if things[0].height > things[1].height else "shorter",
        "bigger" if things[0].size.prod() > things[1].size.prod() else "smaller",
    )
    names = [
        subject.text if subject.is_point else f"the {thing.label}"
        for subject, thing in zip(subjects, things, strict=True)
    ]
    return comparison(topic, first_is, names), {}


def _held(things: Sequence[SceneObject], support: SceneObject, topic: str) -> list[SceneObject]:
    """Nothing is in what is solid. What lies in a plate or a tray is on it too."""
    if topic.endswith(" in") and not support.hollow:
        return []
    return [thing for thing in things if not thing.is_same(support) and rests_on(thing, support)]


def _optical(thing: SceneObject, survey: Survey) -> np.ndarray:
    """Return its (3,) centre in the first picture's optical frame."""
    pose = survey.camera.base_from_camera
    return pose.inverse().apply(thing.position) if pose else thing.position


def _length(topic: str, things: Sequence[SceneObject], survey: Survey) -> float | np.ndarray | None:
    """Return the metres that the topic asks for, or None if it is a comparison."""
    match topic:
        case "range":
            return float(np.linalg.norm(_optical(things[0], survey)))
        case "distance":
            return float(np.linalg.norm(things[0].position - things[1].position))
        case "width":
            # A book that stands is as wide as its footprint is long.
            stands = things[0].height > _STANDING * things[0].width
            return things[0].length if stands else things[0].width
        case "length":
            return float(things[0].size.max())
        case "height":
            return things[0].height
        case "size":
            return things[0].size
        case "camera-height":
            if NO_TABLE in survey.scene.doubt or not (table := Plane.of(survey.camera)):
                raise UnanswerableError(NO_TABLE)
            return table.distance
        case "nearest-range":
            ranges = survey.views[0].depth * np.linalg.norm(survey.camera.ray_grid(), axis=-1)
            return float(np.quantile(ranges, 0.005))
    return None
