"""Perceived tables, each with the truth and with several real attempts to grasp what was seen."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from spatio_perception import Perceiver, Perception, Scene, SceneObject
from spatio_perception.scene.features import cells_at
from spatio_perception.scene.serialization import (
    array_from_json,
    array_to_json,
    scene_from_json,
    scene_to_json,
)
from spatio_policies import Outcome, run_policy
from spatio_policies.executor.stepping import MotionPolicy
from spatio_policies.grasping.presets import PRESETS, STANDARD, GraspPreset
from spatio_policies.grounding.goals import Goal
from spatio_policies.grounding.surroundings import Surroundings
from spatio_policies.motion.approach import ApproachPath
from spatio_policies.motion.primitives import TRAVEL, Ending, Motion, MotionPrimitives
from spatio_policies.skills.base import Request
from spatio_policies.slots import BuiltInPlanner
from spatio_robot import SO101, Guard, Kinematics
from spatio_sim.datasets.training_data import stream
from spatio_sim.rollout import SimulatedArm
from spatio_sim.tasks.tasks import ACTIONS, sample_episode
from spatio_sim.world.layout import Layout
from spatio_sim.world.world import World

FAILURES = ("failed grasp", "disturbed a neighbour", "safety stop", "wrong identity")
_STREAM = 7
_HARD_SHARE = 0.75
_SPLITS = ("training", "calibration", "test") * 2 + ("training",)
_OBJECTS_TRIED, _ALL_PRESETS_EVERY = 2, 8
_LIFTED, _DISTURBED = 0.03, 0.01


def table_layout(number: int) -> Layout:
    """Of the tasks' own sort, from a random stream that no benchmark uses. Item 0 is the target."""
    rng = stream(0, _STREAM, number)
    table = "hard" if rng.random() < _HARD_SHARE else "random"
    return sample_episode(ACTIONS[number % len(ACTIONS)], rng, "training", table=table).layout


class Pick(MotionPolicy):
    """Grasps and lifts, and then carries along any ``waypoints``."""

    def __init__(
        self, kinematics: Kinematics, grasp: ApproachPath, waypoints: Sequence[np.ndarray] = ()
    ) -> None:
        super().__init__(MotionPrimitives(kinematics))
        self._grasp, self._waypoints = grasp, waypoints

    def _carry_out(self) -> Motion[Outcome]:
        if (yield from self._arm.reach(self._grasp, "object")) is Ending.ARRIVED:
            yield from self._arm.lift(self._grasp, "object")
            if len(self._waypoints):
                yield from self._arm.move(self._waypoints, TRAVEL)
        return Outcome("done" if self._arm.held and self._arm.is_holding else "missed_grasp", "")


def request_for(
    kinematics: Kinematics,
    goal: Goal,
    scene: Scene,
    joints: np.ndarray,
    preset: GraspPreset = STANDARD,
) -> Request:
    """Return what a skill would plan from, for a scene that was taken with the arm at ``joints``."""
    surroundings = Surroundings(kinematics)
    surroundings.saw(scene, joints, lasting=True)
    return Request(goal, scene, surroundings, preset, 0, False, BuiltInPlanner())


def record_table(perceiver: Perceiver, kinematics: Kinematics, number: int) -> dict[str, Any]:
    layout = table_layout(number)
    with closing(World(layout)) as world:
        seen = perceiver.perceive(world.photograph(), layout.camera, features=["vlm"])
        scene, items = seen.scene, _match(seen, layout)
        small = [row for row, thing in enumerate(scene.objects) if not thing.hollow]
        small.sort(key=lambda row: items[row] != 0)

        def attempt(row: int, preset: GraspPreset) -> dict[str, Any]:
            failures = _attempt(world, kinematics, scene, scene.objects[row], items[row], preset)
            return {"object": row, "preset": preset.name, "failures": failures}

        attempts = [attempt(row, STANDARD) for row in small[:_OBJECTS_TRIED]]
        failed = attempts and attempts[0]["failures"] and not _worked(attempts[0]["failures"])
        if failed or (small and number % _ALL_PRESETS_EVERY == 0):
            attempts += [
                attempt(small[0], other) for other in PRESETS.values() if other != STANDARD
            ]
    centres = np.reshape([found.centre for found in seen.instances], (-1, 2))
    return {
        "hardships": layout.hardships,
        "scene": {**scene_to_json(scene), "features": {}},
        "items": items,
        "attempts": attempts,
        "kind": [found.kind.tolist() for found in seen.instances],
        "colour": [found.colour.tolist() for found in seen.instances],
        "close_up": array_to_json(
            np.array([found.features for found in seen.instances], np.float16)
        ),
        "patch": array_to_json(cells_at(scene.features["vlm"], centres)),
    }


def _match(seen: Perception, layout: Layout) -> list[int | None]:
    """The item that each object is a sighting of. In the picture, since depth may be far out."""
    camera = layout.camera
    optical = camera.pose.inverse().apply([item.position for item in layout.items])
    widths = np.array([item.width for item in layout.items])
    pixels, sizes = camera.project(optical), widths * camera.fx / optical[:, 2]
    matches: list[int | None] = []
    for thing in seen.scene.objects:
        off = (
            np.linalg.norm(pixels - thing.pixel, axis=1) / sizes
            + np.abs(np.log(widths / thing.width)) / 2
        )
        matches.append(int(off.argmin()) if off.min() < 0.8 else None)
    return matches


def _attempt(
    world: World,
    kinematics: Kinematics,
    scene: Scene,
    thing: SceneObject,
    item: int | None,
    preset: GraspPreset,
) -> list[bool] | None:
    """The ``FAILURES`` of the product's own plan and motion, from just above the object."""
    joints = np.array(world.layout.joints)
    grasp = next(request_for(kinematics, Goal(thing, None), scene, joints, preset).grasps(), None)
    if grasp is None:
        return None
    world.restart(np.append(grasp.descent[0][:-1], SO101.home[-1]))
    start = world.item_positions()
    guard = Guard(kinematics, world.joints)
    outcome = run_policy(Pick(kinematics, grasp), SimulatedArm(world), guard)
    moves = world.item_positions() - start
    others = np.linalg.norm(np.delete(moves, [] if item is None else [item], axis=0), axis=1)
    failures = (
        item is None or moves[item, 2] < _LIFTED,
        others.max(initial=0) > _DISTURBED,
        outcome.code in ("stopped", "unsafe"),
        item is None or world.layout.items[item].name != thing.label,
    )
    return [bool(failure) for failure in failures]


def _worked(failures: Sequence[bool]) -> bool:
    return not (failures[0] or failures[2])


@dataclass(frozen=True)
class Attempt:
    table: Table
    row: int  # of the scene's objects
    preset: str
    failures: tuple[bool, ...]  # by ``FAILURES``

    @property
    def thing(self) -> SceneObject:
        return self.table.scene.objects[self.row]

    @property
    def worked(self) -> bool:
        return _worked(self.failures)


class Table:
    """A stored record. Its layout is drawn again from its number."""

    def __init__(self, record: dict[str, Any]) -> None:
        self.record, self.number = record, record["seed"]
        self.items: list[int | None] = record["items"]
        self.is_hard = bool(record["hardships"])
        # Every preset is tried on these whatever happens, and on the others only after a failure.
        self.samples_presets = self.number % _ALL_PRESETS_EVERY == 0
        self.split = _SPLITS[self.number % len(_SPLITS)]

    @cached_property
    def scene(self) -> Scene:
        return scene_from_json(self.record["scene"])

    @cached_property
    def layout(self) -> Layout:
        return table_layout(self.number)

    @property
    def real(self) -> list[tuple[int, int]]:
        """The rows of the objects that are really there, each with its item."""
        return [(row, item) for row, item in enumerate(self.items) if item is not None]

    def features(self, name: str) -> np.ndarray:
        """(objects, channels): "close_up" or "patch"."""
        return array_from_json(self.record[name]).astype(np.float32)

    @cached_property
    def attempts(self) -> list[Attempt]:
        return [
            Attempt(self, attempt["object"], attempt["preset"], tuple(attempt["failures"]))
            for attempt in self.record["attempts"]
            if attempt["failures"] is not None
        ]

    @property
    def standard_attempts(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.preset == STANDARD.name]

    @property
    def preset_results(self) -> np.ndarray | None:
        """Whether each of ``PRESETS`` worked on the first object, where all of them were tried."""
        if len(self.record["attempts"]) < len(PRESETS) or not self.attempts:
            return None
        first = self.record["attempts"][0]["object"]
        worked = {
            attempt.preset for attempt in self.attempts if attempt.row == first and attempt.worked
        }
        return np.array([name in worked for name in PRESETS])

    @property
    def first_object(self) -> SceneObject:
        return self.scene.objects[self.record["attempts"][0]["object"]]
