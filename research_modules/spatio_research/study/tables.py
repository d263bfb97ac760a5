"""Perceived tables, each with the truth and with real attempts to grasp what was seen."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_perception.scene.serialization import array_from_json, scene_from_json
from spatio_policies.grasping.presets import PRESETS, STANDARD
from spatio_sim.benchmarks.records import Record
from spatio_sim.world.layout import Layout

from spatio_research.study.attempts import has_worked

ALL_PRESETS_EVERY = 8  # tables of small solids
_SPLITS = ("training", "calibration", "test") * 2 + ("training",)


def split_of(number: int) -> str:
    return _SPLITS[number % len(_SPLITS)]


def items_of(scene: Scene, layout: Layout) -> list[int | None]:
    """Return the item that each object is a sighting of. It goes by the picture, as depth may be far out."""
    camera = layout.camera
    optical = camera.pose.inverse().apply([item.position for item in layout.items])
    lengths = np.array([item.length for item in layout.items])
    pixels, sizes = camera.project(optical), lengths * camera.fx / optical[:, 2]
    matches: list[int | None] = []
    for thing in scene.objects:
        off = (
            np.linalg.norm(pixels - thing.pixel, axis=1) / sizes
            + np.abs(np.log(lengths / thing.length)) / 2
        )
        matches.append(int(off.argmin()) if off.min() < 0.8 else None)
    return matches


@dataclass(frozen=True)
class Attempt:
    """The standard grasp of one of a table's objects."""

    table: Table
    row: int  # of the scene's objects
    thing: SceneObject
    failures: tuple[bool, ...]  # by ``FAILURES``

    @property
    def worked(self) -> bool:
        return has_worked(self.failures)


@dataclass(frozen=True)
class Alternatives:
    """Every way of grasping one object, each tried from the same start."""

    table: Table
    thing: SceneObject
    worked: np.ndarray  # by ``PRESETS``
    next_worked: np.ndarray  # the sampler's own second and third grasps, if those were tried

    @property
    def first_failed(self) -> bool:
        return not self.worked[list(PRESETS).index(STANDARD.name)]


class Table:
    """A stored record. ``draw`` makes its layout again from its number."""

    def __init__(self, record: Record, draw: Callable[[int], Layout]) -> None:
        self.record, self.number, self._draw = record, record["seed"], draw
        self.items: list[int | None] = record["items"]
        self.is_hard = bool(record["hardships"])

    @cached_property
    def scene(self) -> Scene:
        return scene_from_json(self.record["scene"])

    @cached_property
    def layout(self) -> Layout:
        return self._draw(self.number)

    @property
    def real(self) -> list[tuple[int, int]]:
        """The rows of the objects that are really there, each with its item."""
        return [(row, item) for row, item in enumerate(self.items) if item is not None]

    def features(self, name: str) -> np.ndarray:
        """Return a closed-vocabulary model's (objects, channels) "close_up" or "patch" features."""
        return array_from_json(self.record[name]).astype(np.float32)

    def _thing(self, attempt: Record) -> SceneObject:
        if "name" in attempt:
            return self.scene.matches[attempt["name"]][0]
        return self.scene.objects[attempt["object"]]

    @cached_property
    def standard_attempts(self) -> list[Attempt]:
        return [
            Attempt(self, one["object"], self._thing(one), tuple(one["failures"]))
            for one in self.record["attempts"]
            if one["failures"] and one["preset"] == STANDARD.name and not one.get("skip")
        ]

    @cached_property
    def alternatives(self) -> list[Alternatives]:
        """One for each object on which all the presets were tried."""
        by_object: dict[object, list[Record]] = {}
        for one in self.record["attempts"]:
            by_object.setdefault(one.get("name", one["object"]), []).append(one)
        found = []
        for own in (own for own in by_object.values() if len(own) >= len(PRESETS)):
            worked = {
                one["preset"]: has_worked(one["failures"]) for one in own if not one.get("skip")
            }
            later = [has_worked(one["failures"]) for one in own if one.get("skip")]
            presets = np.array([worked[name] for name in PRESETS])
            found.append(Alternatives(self, self._thing(own[0]), presets, np.array(later)))
        return found
