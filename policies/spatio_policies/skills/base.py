"""What a skill is. Each begins with a grasp, which the executor makes while it watches the object."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from spatio_perception import Scene

from spatio_policies.grasping.pick import Picker
from spatio_policies.grasping.presets import GraspPreset
from spatio_policies.grounding.goals import Goal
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

    @property
    def waypoints(self) -> list[np.ndarray]:
        """From above the object until it is lifted, or set down."""
        down = list(self.grasp.descent)
        return [*down, *down[-2::-1], *self.carry, *(self.release.descent if self.release else ())]


@dataclass(frozen=True)
class Request:
    """``skip`` grasps have failed already. With ``leave_room``, another thing is to follow."""

    goal: Goal
    scene: Scene
    surroundings: Surroundings
    preset: GraspPreset
    skip: int
    leave_room: bool
    path_planner: PathPlanner

    @cached_property
    def world(self) -> CollisionWorld:
        return self.surroundings.world_for(self.goal, self.scene)

    @cached_property
    def picker(self) -> Picker:
        return Picker(self.world, self.scene, self.goal.object, self.preset)

    def grasps(self) -> Iterator[ApproachPath]:
        """Yield grasps, best first, but for those like the first ``skip``, which come last."""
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
    def plan(self, request: Request) -> Plan | Outcome:
        """Return all of its motions, checked in the collision world, or why there are none."""

    def run(self, arm: MotionPrimitives, goal: Goal, plan: Plan) -> Motion[Outcome | None]:
        """Go on from where the object has been lifted. Return an outcome if that fails."""

    def verify(
        self, arm: MotionPrimitives, looker: Looker, goal: Goal, before: Scene
    ) -> Motion[Result]:
        """Look whether it worked."""


def missed(arm: MotionPrimitives, looker: Looker, reason: str) -> Motion[Result]:
    """Move clear and look again, so that another attempt can follow."""
    yield from arm.go_home()
    return Outcome("missed_grasp", reason), (yield from looker.look())
