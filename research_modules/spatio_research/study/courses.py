"""Perceived obstacle tables and sorting tables, for the planners."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from spatio_perception import Perceiver, Scene
from spatio_perception.language.intents import plan_of
from spatio_perception.scene.serialization import scene_to_json
from spatio_policies import Outcome, run_policy
from spatio_policies.executor.agenda import Agenda
from spatio_policies.grasping.place import Placer
from spatio_policies.grasping.sites import site_of
from spatio_policies.grounding.goals import other_objects
from spatio_policies.motion.approach import ApproachPath
from spatio_policies.motion.collision import CollisionWorld
from spatio_policies.motion.obstacles import obstacles_in
from spatio_policies.motion.path_problem import SIGHT, PathProblem
from spatio_policies.skills.put import carry_problem
from spatio_robot import SO101, Guard, Kinematics
from spatio_sim.datasets.training_data import stream
from spatio_sim.rollout import SimulatedArm
from spatio_sim.scene_sources import OracleSource
from spatio_sim.tasks.judges import Task
from spatio_sim.tasks.tasks import Episode, sample_episode
from spatio_sim.world.layout import Layout
from spatio_sim.world.world import World

from spatio_research.study.attempts import DISTURBED, Pick, request_for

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
    layout: Layout

    @classmethod
    def of(cls, number: int, scene: Scene, layout: Layout, kinematics: Kinematics) -> Trial | None:
        if not (plan := plan_of(scene.intent)).steps:
            return None
        goal = Agenda(plan, SO101.gripper.max_width).next_goal(scene)
        if isinstance(goal, Outcome) or goal.destination is None:
            return None
        request = request_for(kinematics, goal, scene, np.array(layout.joints))
        grasp = next(request.grasps(), None)
        placer = Placer(
            request.world, goal.object, site_of(kinematics, scene, goal.object, goal.destination)
        )
        release = next(placer.places(grasp), None) if grasp else None
        if grasp is None or release is None:
            return None
        course = carry_problem(request, grasp, release)
        is_open = course.admits(np.array([course.start, course.goal]))
        return None if is_open else cls(number, course, grasp, layout)

    @cached_property
    def _truth(self) -> PathProblem:
        """The same carry among the simulator's own shapes, without the thing and its destination."""
        world, course = World(replace(self.layout, style=None)), self.course
        scene = replace(OracleSource(world, Task("place", 0, 1)).look("", 0), camera=None, error=0)
        named = [one for matches in scene.matches.values() for one in matches]
        obstacles = obstacles_in(scene, other_objects(scene, named), scene.obstacles)
        shapes = CollisionWorld(course.kinematics, obstacles, self.grasp.pieces, SIGHT)
        checker = shapes.checker(self.grasp.tool_from_object)
        return PathProblem(course.kinematics, course.obstacles, course.start, course.goal, checker)

    def true_clearance(self, waypoints: np.ndarray | None) -> float:
        """Return the least metres between the loaded arm and the real obstacles, or 0 for no route."""
        return 0.0 if waypoints is None else self._truth.clearance(waypoints)

    def succeeds(self, waypoints: np.ndarray | None) -> bool:
        """Whether, in the simulator, the object gets there and nothing else is touched or moved."""
        if waypoints is None:
            return False
        layout, kinematics = self.layout, self.course.kinematics
        world = World(replace(layout, joints=tuple(self.grasp.descent[0]), style=None))
        start, carry = world.item_positions(), Pick(kinematics, self.grasp, list(waypoints[1:]))
        outcome = run_policy(carry, SimulatedArm(world), Guard(kinematics, world.joints))
        moved = np.linalg.norm(world.item_positions() - start, axis=1) > DISTURBED
        return outcome.code == "done" and not (world.has_hit_clutter or moved[1:].any())
