"""Trying a grasp in the simulator, with the product's own plan and motion."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_policies import Outcome, run_policy
from spatio_policies.executor.stepping import MotionPolicy
from spatio_policies.grasping.presets import STANDARD, GraspPreset
from spatio_policies.grounding.goals import Goal
from spatio_policies.grounding.surroundings import Surroundings
from spatio_policies.motion.approach import ApproachPath
from spatio_policies.motion.primitives import TRAVEL, Ending, Motion, MotionPrimitives
from spatio_policies.skills.base import Request
from spatio_policies.slots import BuiltInPlanner
from spatio_robot import SO101, Guard, Kinematics
from spatio_sim.rollout import SimulatedArm
from spatio_sim.world.world import World

FAILURES = ("failed grasp", "disturbed a neighbour", "safety stop", "wrong identity")
DISTURBED = 0.01  # metres
_LIFTED = 0.03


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
    skip: int = 0,
) -> Request:
    """Return what a skill would plan from, for a scene that was taken with the arm at ``joints``."""
    surroundings = Surroundings(kinematics)
    surroundings.saw(scene, joints, lasting=True)
    return Request(goal, scene, surroundings, preset, skip, False, BuiltInPlanner())


def try_grasp(
    world: World,
    scene: Scene,
    thing: SceneObject,
    item: int | None,
    preset: GraspPreset = STANDARD,
    skip: int = 0,
) -> list[bool] | None:
    """Return the first three ``FAILURES`` of a grasp from just above the thing, or None if none is planned.

    ``item`` is the simulator's object that the thing is. ``skip`` passes over so many of the preset's grasps.
    """
    joints, kinematics = np.array(world.layout.joints), world.kinematics
    request = request_for(kinematics, Goal(thing, None), scene, joints, preset, skip)
    if (grasp := next(request.grasps(), None)) is None:
        return None
    world.restart(np.append(grasp.descent[0][:-1], SO101.home[-1]))
    start = world.item_positions()
    guard = Guard(kinematics, world.joints)
    outcome = run_policy(Pick(kinematics, grasp), SimulatedArm(world), guard)
    moves = world.item_positions() - start
    others = np.linalg.norm(np.delete(moves, [] if item is None else [item], axis=0), axis=1)
    return [
        item is None or bool(moves[item, 2] < _LIFTED),
        bool(others.max(initial=0) > DISTURBED),
        outcome.code in ("stopped", "unsafe"),
    ]


def has_worked(failures: Sequence[bool] | None) -> bool:
    """Return whether there was a grasp, and it lifted the thing with no safety stop."""
    return failures is not None and not (failures[0] or failures[2])
