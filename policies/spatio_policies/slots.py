"""Where modules plug into the skills, each with its plain default."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from spatio_perception import Scene
from spatio_robot import Plugins
from spatio_robot.utils.plugins import notes_of

from spatio_policies.grasping.presets import STANDARD, GraspPreset
from spatio_policies.grounding.assignment import Nearest
from spatio_policies.grounding.goals import Goal
from spatio_policies.motion.path_problem import PathProblem

ACTING = ("risk", "skill", "recovery", "assignment", "path")
# A learned policy makes its own motion, and can only be kept from starting it.
BEFORE_ACTING = ("risk",)


class Risk(Protocol):
    def objection(self, goal: Goal, scene: Scene) -> str | None:
        """Why this grasp should not be tried, if it should not."""

    def observe(self, goal: Goal, scene: Scene, worked: bool, doubt: float) -> None:
        """How a grasp went. ``doubt``, from 0 to 1, is how badly the result could be seen."""


class SkillRouter(Protocol):
    def rank(self, goal: Goal, scene: Scene) -> Sequence[GraspPreset]:
        """Best first. Each attempt takes the next."""


class RecoveryRule(Protocol):
    def recover(self, goal: Goal, scene: Scene) -> GraspPreset | None:
        """The grasp to try after one has failed. None leaves it to the router."""


class Assignment(Protocol):
    def assign(self, costs: np.ndarray) -> Sequence[int]:
        """A different column (object) for each row (place). Infinite costs are forbidden pairs."""


class PathPlanner(Protocol):
    def propose(self, course: PathProblem) -> Iterable[np.ndarray]:
        """(STATIONS, 2) routes, best first. The first that passes the check is taken."""


class BuiltInPlanner:
    """The default. It proposes the route that OMPL finds, as radii and heights.

    The executor itself follows that route's joints, which need not fit the stations.
    """

    def propose(self, course: PathProblem) -> Iterable[np.ndarray]:
        return course.planned_routes()


class _Standard:
    def rank(self, goal: Goal, scene: Scene) -> Sequence[GraspPreset]:
        return [STANDARD]

    def recover(self, goal: Goal, scene: Scene) -> GraspPreset | None:
        return None


@dataclass(frozen=True)
class PolicyPlugins:
    risks: Sequence[Risk] = ()
    skill: SkillRouter = field(default_factory=_Standard)
    recovery: RecoveryRule = field(default_factory=_Standard)
    assignment: Assignment = field(default_factory=Nearest)
    path: PathPlanner = field(default_factory=BuiltInPlanner)

    @classmethod
    def of(cls, plugins: Plugins) -> PolicyPlugins:
        plain = cls()
        singles = {slot: plugins.one(slot, getattr(plain, slot)) for slot in ACTING[1:]}
        return cls(plugins.all("risk"), **singles)

    def notes(self) -> dict[str, str]:
        """Return what each module last did, by its name."""
        return notes_of([*self.risks, self.skill, self.recovery, self.assignment, self.path])

    def preset(self, goal: Goal, scene: Scene, attempt: int) -> tuple[GraspPreset, int]:
        """Return the preset for an attempt, and how many of its grasps have been tried before."""
        if attempt and (preset := self.recovery.recover(goal, scene)):
            return preset, 0
        ranked = self.skill.rank(goal, scene) or [STANDARD]
        return ranked[attempt % len(ranked)], attempt // len(ranked)
