"""Sliding an object over the table with the fingertips. It need not fit the gripper."""

from __future__ import annotations

import itertools

import numpy as np
from spatio_perception import Scene
from spatio_perception.scene.relations import half_extent
from spatio_robot import Pose

from spatio_policies.grounding.goals import Goal, support_of
from spatio_policies.grounding.looking import Looker
from spatio_policies.grounding.memory import moved_to
from spatio_policies.interfaces import Outcome
from spatio_policies.motion.approach import ApproachPath, descent_to, leaning, solve_afresh
from spatio_policies.motion.primitives import Motion, MotionPrimitives
from spatio_policies.motion.shape import shape_of
from spatio_policies.skills.base import Plan, Request, Result
from spatio_policies.skills.targets import check_target, look_for_arrival, table_site

_TIP_CLEARANCE, _LOWEST = 0.004, 0.008  # metres above the table, of the fingertips and of a thing
_TOPPLES = 2.0  # the height over the width from which a thing would fall
_STAND_OFF, _STEP = 0.008, 0.015  # metres from the thing on the way down, and between waypoints
_SPREAD, _MOST_SPREAD = 0.45, 0.04  # of the fingers: the share of the thing's breadth, and metres
_SLOPE, _MOST_RISE = 0.2, 0.45  # of the stroke, and the share of the thing's height that it climbs
_LEANS = (0.0, 0.15, 0.3, 0.5)


class Push:
    def check(self, goal: Goal, scene: Scene, max_width: float) -> Outcome | None:
        thing = goal.object
        if goal.destination or goal.relation in ("in", "on"):
            why = 'can be pushed only over the table. Say "put" to move it in or on something'
        elif goal.is_held:
            why = "is in the gripper. Put it down first"
        elif refusal := check_target(goal, scene):
            return refusal
        elif support := support_of(thing, scene):
            why = f"rests on the {support.label}, so it cannot be pushed over the table"
        elif (
            thing.round
            and not (thing.flat_top or thing.hollow)
            and thing.height > 0.75 * thing.length
        ):
            why = 'would roll away if it were pushed. Say "move" to have it carried'
        elif thing.height > _TOPPLES * thing.width:
            why = 'would fall over if it were pushed. Say "move" to have it carried'
        elif thing.height < _LOWEST:
            why = "is too flat for the fingertips to push"
        else:
            return None
        return Outcome("impossible", f"The {thing.label} {why}.")

    def plan(self, request: Request) -> Plan | Outcome:
        site = table_site(request.world.kinematics, request.goal, request.scene)
        for (point, _), lean, half_turns in itertools.product(site.points, _LEANS, (0.5, -0.5)):
            if plan := _stroke_to(request, point, lean, half_turns * np.pi):
                return plan
        reason = f"The arm has no clear way to push the {request.goal.object.label} {request.goal.where}."
        return Outcome("blocked", reason) if site.points else site.no_room

    def run(self, arm: MotionPrimitives, goal: Goal, plan: Plan) -> Motion[Outcome | None]:
        if (yield from arm.push(plan.grasp, plan.carry, goal.object.label)):
            return None
        return Outcome("missed_grasp", f"The gripper met something beside the {goal.object.label}.")

    def verify(
        self, arm: MotionPrimitives, looker: Looker, goal: Goal, plan: Plan, before: Scene
    ) -> Motion[Result]:
        return (yield from look_for_arrival(arm, looker, goal, plan, before, ("Pushed", "Pushed")))


def _stroke_to(request: Request, point: np.ndarray, lean: float, roll: float) -> Plan | None:
    """Return a straight push through the thing's centre of mass.

    The fingers stand apart, across the way, since a thing slips off a single point.
    """
    world, thing = request.world, request.goal.object
    kinematics, gripper = world.kinematics, world.kinematics.description.gripper
    distance = thing.distance_to(point)
    ahead = (point - thing.position[:2]) / max(distance, 1e-9)
    yaw = np.arctan2(ahead[1], ahead[0]) + roll
    across = np.array([np.cos(yaw), np.sin(yaw)])
    spread = min(_SPREAD * 2 * float(half_extent(thing, across)), _MOST_SPREAD)
    jaw, shape = kinematics.jaw.value_for(spread), shape_of(thing)
    centre = shape.centre_of_mass - across * spread / 2 * (not gripper.centred)
    level = request.scene.table_height + kinematics.jaw.reach + _TIP_CLEARANCE

    def tool_at(way: float, rise: float = 0.0) -> Pose:
        position = np.append(centre + way * ahead, level + rise)
        return Pose(leaning(kinematics.bearing(position), lean, yaw), position)

    checker, own = world.checker(unpadded=thing.is_same), world.owned_by(thing.is_same)
    backs = np.arange(0, thing.length + 0.08, 0.002)[::-1]
    touch = next(
        (back for back in backs if checker.hand_gaps(tool_at(-back), jaw)[own].min() < 0), None
    )
    if touch is None or touch == backs[0]:
        return None
    start = -touch - _STAND_OFF - request.scene.error * thing.length
    ways = [start, *np.linspace(-touch, distance - touch, 2 + int(distance / _STEP))]
    joints = [solve_afresh(kinematics, tool_at(start))]
    # Friction can wedge a thing between a finger and the table, unless the finger slides up it.
    slope = min(_SLOPE, _MOST_RISE * thing.height / max(distance, 1e-9))
    for way in ways[1:]:
        if joints[-1] is not None:
            joints.append(kinematics.solve(tool_at(way, slope * (way + touch)), joints[-1]))
    if joints[0] is None or joints[-1] is None:
        return None
    over = thing.top - level + kinematics.jaw.reach + 0.025
    if (descent := descent_to(kinematics, joints[0], max(over, 0.04), 0.07)) is None:
        return None
    down, stroke = np.array(descent), np.array(joints[1:])
    down[:, -1] = stroke[:, -1] = jaw
    held = kinematics.tool_pose(stroke[0]).inverse()
    sliding = world.checker(held, thing.is_same)
    needs = sliding.needs(False, stroke[0])
    needs[-2] = -np.inf  # The thing slides on the table, and the fingertips keep their height.
    is_smooth = np.abs(np.diff(stroke, axis=0)).max() < 0.5
    if not (
        is_smooth
        and checker.is_clear(down, checker.needs(False) - 0.001)
        and sliding.is_clear(stroke, needs)
    ):
        return None
    middle = shape.centre_of_mass - ahead * touch
    fingers = np.insert(middle + np.outer([-0.5, 0.5], spread * across), 2, level, axis=1)
    opening = (jaw - gripper.closed) / (gripper.open - gripper.closed)
    path = ApproachPath(
        list(down), down[-1], level - thing.underside, opening, fingers, held, shape.pieces
    )
    return Plan(
        path, None, list(stroke), moved_to(thing, np.append(point, thing.position[2])), grips=False
    )
