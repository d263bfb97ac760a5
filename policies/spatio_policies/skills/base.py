"""What a skill is, what it is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_perception.scene.relations import rests_on

from spatio_policies.grasping.pick import Picker, too_wide
from spatio_policies.grasping.presets import GraspPreset
from spatio_policies.grasping.sampler import least_width
from spatio_policies.grounding.goals import Goal, other_objects
from spatio_policies.grounding.looking import Looker
from spatio_policies.grounding.surroundings import Surroundings
from spatio_policies.interfaces import Outcome
from spatio_policies.motion.approach import ApproachPath
from spatio_policies.motion.collision import CollisionWorld
from spatio_policies.motion.primitives import Motion, MotionPrimitives
from spatio_policies.slots import PathPlanner

Result = tuple[Outcome, Scene]  # how an attempt ended, and the latest scene
_ANOTHER = 0.012  # metres that the fingers must differ by, for a grasp to count as another


class Plan(NamedTuple):
    grasp: ApproachPath
    release: ApproachPath | None
    carry: list[np.ndarray]  # waypoints between them, where the straight way is not clear
    moved: SceneObject | None = None  # the object as it will stand afterwards, if that is elsewhere
    # Whether the executor begins by lifting the object. If not, ``grasp`` is only a way down, and
    # ``carry`` goes on from its foot.
    grips: bool = True

    @property
    def waypoints(self) -> list[np.ndarray]:
        """All joint waypoints, from above the object until it is lifted or set down."""
        down = list(self.grasp.descent)
        up = down[-2::-1] if self.grips else []
        return [*down, *up, *self.carry, *(self.release.descent if self.release else ())]


@dataclass(frozen=True)
class Request:
    """Everything that a skill needs to plan one move.

    ``skip`` grasps have failed already. With ``leave_room``, another object will follow to the same
    place.
    """

    goal: Goal
    scene: Scene
    surroundings: Surroundings
    preset: GraspPreset
    skip: int
    leave_room: bool
    path_planner: PathPlanner
    held: ApproachPath | None = None  # how the object was picked up, if it is in the gripper

    @cached_property
    def world(self) -> CollisionWorld:
        return self.surroundings.world_for(self.goal, self.scene)

    @cached_property
    def picker(self) -> Picker:
        return Picker(self.world, self.scene, self.goal.object, self.preset)

    def grasps(self) -> Iterator[ApproachPath]:
        """Yield grasps, best first.

        The first ``skip`` come last, and their near-copies are dropped.
        """
        if self.held:
            yield self.held
            return
        tried: list[ApproachPath] = []
        for grasp in self.picker.picks():
            if any(_is_like(grasp, other) for other in tried):
                continue
            if len(tried) < self.skip:
                tried.append(grasp)
            else:
                yield grasp
        yield from tried


def _is_like(first: ApproachPath, second: ApproachPath) -> bool:
    return bool(np.linalg.norm(first.fingers - second.fingers, axis=1).max() < _ANOTHER)


class Skill(Protocol):
    def check(self, goal: Goal, scene: Scene, max_width: float) -> Outcome | None:
        """Return why the goal is impossible, "done" if it already holds, or None to go ahead.

        It plans no motion. ``max_width`` is the widest object that the gripper takes, in metres.
        """

    def plan(self, request: Request) -> Plan | Outcome:
        """Return all of its motions, checked in the collision world, or why there are none."""

    def run(self, arm: MotionPrimitives, goal: Goal, plan: Plan) -> Motion[Outcome | None]:
        """Carry out the plan. Return an outcome if that fails, and otherwise None.

        If the plan grips the object, the object has already been lifted.
        """

    def verify(
        self, arm: MotionPrimitives, looker: Looker, goal: Goal, plan: Plan, before: Scene
    ) -> Motion[Result]:
        """Look at the table, and return whether the skill worked, with the latest scene."""


def cannot_grasp(goal: Goal, scene: Scene, max_width: float) -> Outcome | None:
    thing = goal.object
    if goal.is_held:
        return None
    if thing.width > max_width and least_width(thing) > max_width:
        return too_wide(thing, max_width)
    for other in () if thing.hollow else other_objects(scene, [thing]):
        if rests_on(other, thing):
            return Outcome(
                "impossible", f"The {other.label} is on top of the {thing.label}. Move it first."
            )
    return None


def missed(arm: MotionPrimitives, looker: Looker, reason: str) -> Motion[Result]:
    """Move clear and look again, so that another attempt can follow."""
    yield from arm.go_home()
    return Outcome("missed_grasp", reason), (yield from looker.look())
