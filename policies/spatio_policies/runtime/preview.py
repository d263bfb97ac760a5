"""What the skills would do with one scene, worked out without moving an arm."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from spatio_perception import Perception, Scene
from spatio_perception.io.overlay import Route, draw_overlay
from spatio_perception.scene import BASE_FRAME
from spatio_robot import Kinematics
from spatio_robot.model.trajectory import smooth_path

from spatio_policies.executor.executor import SkillsPolicy
from spatio_policies.grounding.goals import NO_TABLE, Goal, unfamiliar
from spatio_policies.interfaces import Outcome
from spatio_policies.skills.base import Plan


@dataclass(frozen=True)
class Step:
    name: str
    joints: np.ndarray  # radians
    tool: np.ndarray  # (3,) metres, in the base frame


@dataclass(frozen=True)
class Preview:
    """The outcome's code is "planned", or the reason to decline."""

    outcome: Outcome
    moves: list[tuple[Goal, Plan]] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)  # of the first move
    routes: list[Route] = field(default_factory=list)  # one for each move
    notes: Mapping[str, str] = field(default_factory=dict)  # what each module did, by its name

    def draw(self, seen: Perception) -> np.ndarray:
        """Return the picture with its masks, and each move's grasp and path."""
        return draw_overlay(seen, routes=self.routes, notes=self.notes)


@dataclass(frozen=True)
class StillSource:
    """Eyes that only ever see one photograph."""

    scene: Scene

    def look(self, instruction: str, since: float) -> Scene:
        return self.scene


def preview(
    policy: SkillsPolicy,
    kinematics: Kinematics,
    scene: Scene,
    joints: np.ndarray,
    allow_unfamiliar: bool = False,
) -> Preview:
    """``joints`` are the arm's as the picture was taken. A doubtful scene is planned, and declined."""
    moves = policy.preview_all(scene, joints)
    if isinstance(moves, Outcome):
        planned = Preview(moves)
    else:
        words = ", and then ".join(goal.in_words() for goal, _ in moves)
        planned = Preview(
            Outcome("planned", f"The plan is to {words}."),
            moves,
            _steps(kinematics, *moves[0]),
            [_route(kinematics, plan) for _, plan in moves],
        )
    planned = replace(planned, notes=policy.notes)
    if scene.frame != BASE_FRAME:
        return planned
    if not (scene.familiar or allow_unfamiliar):
        return replace(planned, outcome=unfamiliar(scene))
    return planned if scene.aligned else replace(planned, outcome=NO_TABLE)


def _steps(kinematics: Kinematics, goal: Goal, plan: Plan) -> list[Step]:
    grasp, release, carry, *_ = plan
    stops = {
        f"above the {goal.object.label}": grasp.descent[0],
        "grasp": grasp.across,
        "lift": grasp.descent[0],
    }
    if not plan.grips:
        stops = {
            f"beside the {goal.object.label}": grasp.descent[-1],
            goal.skill: plan.waypoints[-1],
        }
    if release:
        place = f"the {goal.destination.label}" if goal.destination else "its place"
        stops |= {f"round an obstacle, {n}": joints for n, joints in enumerate(carry, 1)}
        stops[f"over to {place}"] = release.descent[0]
        stops["let go"] = release.descent[-1]
    return [
        Step(name, joints, kinematics.tool_pose(joints).translation)
        for name, joints in stops.items()
    ]


def _route(kinematics: Kinematics, plan: Plan) -> Route:
    path = smooth_path(plan.waypoints, kinematics.speeds)
    return Route(plan.grasp.fingers, kinematics.tool_poses(path)[0])
