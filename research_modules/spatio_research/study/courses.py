"""Perceived obstacle tables and sorting tables, for the planners."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from spatio_perception import Perceiver, Scene
from spatio_perception.scene.serialization import scene_from_json, scene_to_json
from spatio_policies import Outcome, run_policy
from spatio_policies.executor.goals import choose_goal
from spatio_policies.grasping.planning import ApproachPath, Planner
from spatio_policies.motion.clearance import standing_obstacles
from spatio_policies.motion.path_problem import PathProblem
from spatio_policies.motion.primitives import TRAVEL, Motion, MotionPrimitives
from spatio_robot import SO101, Guard, Kinematics
from spatio_sim.datasets.training_data import stream
from spatio_sim.rollout import SimulatedArm
from spatio_sim.tasks.tasks import Episode, sample_episode
from spatio_sim.world.world import World

_STREAMS = {"obstacle": 8, "sort": 9}


def episode_of(task: str, number: int) -> Episode:
    return sample_episode(task, stream(0, _STREAMS[task], number), "training")


def record_first_look(perceiver: Perceiver, task: str, number: int) -> dict[str, Any]:
    episode = episode_of(task, number)
    with closing(World(episode.layout)) as world:
        image = world.photograph()
    seen = perceiver.perceive(image, episode.layout.camera, instruction=episode.instruction)
    return {"scene": scene_to_json(seen.scene)}


@dataclass(frozen=True)
class Trial:
    """A carry that the camera shows to be blocked."""

    number: int
    course: PathProblem
    grasp: ApproachPath

    @classmethod
    def of(cls, record: dict[str, Any], kinematics: Kinematics) -> Trial | None:
        scene: Scene = scene_from_json(record["scene"])
        goal = choose_goal(scene, SO101.gripper.max_width)
        visits = goal if isinstance(goal, Outcome) else Planner(kinematics, scene).visits(goal)
        if isinstance(visits, Outcome) or visits[1] is None:
            return None
        joints = np.array(episode_of("obstacle", record["seed"]).layout.joints)
        obstacles = standing_obstacles(kinematics, scene, joints)
        course = PathProblem(kinematics, obstacles, visits[0].descent[0], visits[1].descent[0])
        is_open = course.admits(np.array([course.start, course.goal]))
        return None if is_open else cls(record["seed"], course, visits[0])

    def succeeds(self, waypoints: np.ndarray | None) -> bool:
        """Whether, in the simulator, the object gets there and nothing touches the obstacle."""
        if waypoints is None:
            return False
        layout, kinematics = episode_of("obstacle", self.number).layout, self.course.kinematics
        world = World(replace(layout, joints=tuple(self.grasp.descent[0]), style=None))
        carry = _Carry(kinematics, self.grasp, waypoints)
        outcome = run_policy(carry, SimulatedArm(world), Guard(kinematics, world.joints))
        return outcome.code == "done" and not world.has_hit_clutter


class _Carry(MotionPrimitives):
    def __init__(self, kinematics: Kinematics, grasp: ApproachPath, waypoints: np.ndarray) -> None:
        super().__init__(kinematics, None)
        self._visit, self._waypoints = grasp, waypoints

    def _carry_out(self) -> Motion[Outcome]:
        yield from self._reach(self._visit, "object")
        yield from self._grip(self._visit, "object")
        yield from self._move(list(self._waypoints[1:]), TRAVEL)
        return Outcome("done" if self._holding() else "missed_grasp", "")
