"""Putting an object in or on another."""

from __future__ import annotations

import itertools

import numpy as np
from spatio_perception import Scene

from spatio_policies.grasping.place import Placer
from spatio_policies.grounding.goals import Goal
from spatio_policies.grounding.looking import Looker
from spatio_policies.grounding.postconditions import has_arrived, sightings
from spatio_policies.interfaces import Outcome
from spatio_policies.motion.approach import ApproachPath
from spatio_policies.motion.path_problem import SIGHT, PathProblem
from spatio_policies.motion.planner import find_route
from spatio_policies.motion.primitives import TRAVEL, Motion, MotionPrimitives
from spatio_policies.skills.base import Plan, Request, Result
from spatio_policies.slots import BuiltInPlanner

_MOST_GRASPS, _MOST_ROUTES = 6, 3  # that are tried before it gives up


class Put:
    def plan(self, request: Request) -> Plan | Outcome:
        goal, refusal, routes = request.goal, None, 0
        assert goal.destination is not None
        placer = Placer(
            request.world, request.scene, goal.object, goal.destination, request.leave_room
        )
        for grasp in itertools.islice(request.grasps(), _MOST_GRASPS):
            if (release := next(placer.places(grasp), None)) is None:
                refusal = refusal or placer.refusal
                continue
            if (carry := self._carry(request, grasp, release)) is not None:
                return Plan(grasp, release, carry)
            refusal = Outcome("blocked", "Something is in the way, and no route round it is clear.")
            if (routes := routes + 1) == _MOST_ROUTES:
                break
        return refusal or request.picker.refusal

    def _carry(
        self, request: Request, grasp: ApproachPath, release: ApproachPath
    ) -> list[np.ndarray] | None:
        """Return the waypoints between the two descents."""
        world, thing = request.world, request.goal.object
        start, end = _ends(request, grasp, release)
        if isinstance(request.path_planner, BuiltInPlanner):
            route = find_route(world.checker(grasp.tool_from_object, thing.is_same), start, end)
            return None if route is None else route[:-1]
        problem = carry_problem(request, grasp, release)
        if problem.admits(np.array([start, end])):
            return []
        waypoints = problem.first_clear(request.path_planner.propose(problem))
        return None if waypoints is None else list(waypoints[1:-1])

    def run(self, arm: MotionPrimitives, goal: Goal, plan: Plan) -> Motion[Outcome | None]:
        assert plan.release is not None and goal.destination is not None
        label, place = goal.object.label, goal.destination.label
        arm.activity = f"carrying it to the {place}"
        yield from arm.move([*plan.carry, plan.release.descent[0]], TRAVEL)
        if not arm.is_holding:
            return Outcome("missed_grasp", f"The gripper did not hold the {label}.")
        if (yield from arm.set_down(plan.release)):
            return None
        yield from arm.move([*plan.carry[::-1], plan.grasp.descent[0]], TRAVEL)
        yield from arm.put_back()
        return Outcome(
            "misplaced", f"The {label} met something above the {place}, and was put back."
        )

    def verify(
        self, arm: MotionPrimitives, looker: Looker, goal: Goal, before: Scene
    ) -> Motion[Result]:
        thing, destination, where = goal.object, goal.destination, goal.where
        assert destination is not None
        looker.surroundings.note_moved(thing, destination)
        yield from arm.go_home()
        for look in (looker.look, looker.look_past_the_arm):
            scene = yield from look()
            # The destination may have been nudged, or taken away.
            now = next((one for one in scene.objects if one.is_same(destination)), destination)
            is_near = now.distance_to(destination.position) < destination.width / 2
            places = [destination, now] if is_near else [now]
            seen = sightings(thing, before, scene)
            arrived = [one for one in seen if any(has_arrived(one, place) for place in places)]
            # A twin that was nudged there does not count, if the thing itself is seen elsewhere.
            if arrived and all(one in arrived for one in seen if one.is_same(thing)):
                return Outcome("done", f"Put the {thing.label} {where}."), scene
        if not seen:
            reason = f"Let go of the {thing.label} {where}, but cannot see it there."
            return Outcome("unverified", reason), scene
        return Outcome("misplaced", f"The {thing.label} did not stay {where}."), scene


def _ends(request: Request, grasp: ApproachPath, release: ApproachPath) -> list[np.ndarray]:
    jaw = request.world.kinematics.jaw.value_for(grasp.width)
    return [np.append(path.descent[0][:-1], jaw) for path in (grasp, release)]


def carry_problem(request: Request, grasp: ApproachPath, release: ApproachPath) -> PathProblem:
    """Return the carry as a path planner that plugs in is given it."""
    thing, (start, end) = request.goal.object, _ends(request, grasp, release)
    world = request.surroundings.world_for(request.goal, request.scene, sight=SIGHT)
    points = [
        one.points
        for one in world.obstacles
        if not (one.hidden or (one.owner and one.owner.is_same(thing)))
    ]
    tops = np.vstack([np.empty((0, 3)), *points])
    # What the lowest route is bound to pass over must not sway the choice.
    lowest = world.kinematics.tool_poses(np.array([start, end]))[0][:, 2].min() - grasp.grip_height
    checker = world.checker(grasp.tool_from_object, thing.is_same)
    return PathProblem(world.kinematics, tops[tops[:, 2] > lowest - 0.02], start, end, checker)
