"""Putting an object in or on another, beside others, some way to one side, or down."""

from __future__ import annotations

import itertools

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_perception.scene.relations import rests_on
from spatio_robot import Pose

from spatio_policies.grasping.place import Placer
from spatio_policies.grasping.sites import Site, site_of
from spatio_policies.grounding.goals import Goal, support_of
from spatio_policies.grounding.looking import Looker
from spatio_policies.grounding.memory import moved_to
from spatio_policies.interfaces import Outcome
from spatio_policies.motion.approach import ApproachPath
from spatio_policies.motion.path_problem import SIGHT, PathProblem
from spatio_policies.motion.planner import find_route
from spatio_policies.motion.primitives import TRAVEL, Motion, MotionPrimitives
from spatio_policies.skills.base import Plan, Request, Result, cannot_grasp
from spatio_policies.skills.targets import check_target, look_for_arrival, table_site
from spatio_policies.slots import BuiltInPlanner

_MOST_GRASPS, _MOST_ROUTES = 6, 3  # that are tried before it gives up
_OVERHANG = 1.5  # times a container's length, which a thing may be and still lie in it
_DEEP = 0.7  # a container's height over its width, from which nothing is said to be on it


class Put:
    def check(self, goal: Goal, scene: Scene, max_width: float) -> Outcome | None:
        thing, place = goal.object, goal.destination
        if goal.relation == "back" and not goal.is_held:
            return Outcome("impossible", f"The {thing.label} is not in the gripper.")
        if place is None:
            return check_target(goal, scene) or cannot_grasp(goal, scene, max_width)
        if thing.is_same(place):
            return Outcome("impossible", f"The {thing.label} cannot go on itself.")
        if rests_on(thing, place) and not goal.is_held:
            return Outcome("done", f"The {thing.label} is already there.")
        return cannot_grasp(goal, scene, max_width) or _misfit(goal, place)

    def plan(self, request: Request) -> Plan | Outcome:
        goal, refusal, routes = request.goal, None, 0
        was_on_table = support_of(goal.object, request.scene) is None
        if request.held and (goal.relation == "back" or (goal.relation is None and was_on_table)):
            return Plan(request.held, request.held, [], goal.object)
        kinematics, scene = request.world.kinematics, request.scene
        site = (
            site_of(kinematics, scene, goal.object, goal.destination, request.leave_room)
            if goal.destination
            else table_site(kinematics, goal, scene)
        )
        placer = Placer(request.world, goal.object, site)
        for grasp in itertools.islice(request.grasps(), _MOST_GRASPS):
            if (release := next(placer.places(grasp), None)) is None:
                refusal = refusal or placer.refusal
                continue
            if (carry := self._carry(request, grasp, release)) is not None:
                moved = kinematics.tool_pose(release.descent[-1]) @ grasp.tool_from_object
                return Plan(grasp, release, carry, _set_down(goal.object, moved, site))
            refusal = Outcome("blocked", "Something is in the way, and no route round it is clear.")
            if (routes := routes + 1) == _MOST_ROUTES:
                break
        return refusal or request.picker.refusal

    def _carry(
        self, request: Request, grasp: ApproachPath, release: ApproachPath
    ) -> list[np.ndarray] | None:
        """Return the joint waypoints from above the grasp to above the release, or None."""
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
        assert plan.release is not None
        label = goal.object.label
        place = f"the {goal.destination.label}" if goal.destination else "its place"
        arm.activity = f"carrying it to {place}"
        yield from arm.move([*plan.carry, plan.release.descent[0]], TRAVEL)
        if not arm.is_holding:
            return Outcome("missed_grasp", f"The gripper did not hold the {label}.")
        if (yield from arm.set_down(plan.release)):
            return None
        yield from arm.move([*plan.carry[::-1], plan.grasp.descent[0]], TRAVEL)
        yield from arm.put_back()
        return Outcome("misplaced", f"The {label} met something above {place}, and was put back.")

    def verify(
        self, arm: MotionPrimitives, looker: Looker, goal: Goal, plan: Plan, before: Scene
    ) -> Motion[Result]:
        return (yield from look_for_arrival(arm, looker, goal, plan, before, ("Put", "Let go of")))


def _misfit(goal: Goal, place: SceneObject) -> Outcome | None:
    thing, said = goal.object, None if goal.step is None or goal.step.in_or_on else goal.relation
    if not (place.hollow or place.flat_top):
        reason = f"Nothing will stay on top of the {place.label}."
    elif said == "in" and not place.hollow:
        reason = f"The {place.label} is not open at the top, so nothing can go in it."
    elif place.hollow and (thing.length > _OVERHANG * place.length or thing.width > place.width):
        reason = f"The {thing.label} is too large for the {place.label}."
    elif said == "on" and place.hollow and place.height > _DEEP * place.width:
        reason = f'The {thing.label} would fall into the {place.label}. Say "in" if that is meant.'
    else:
        return None
    return Outcome("impossible", reason)


def _set_down(thing: SceneObject, motion: Pose, site: Site) -> SceneObject:
    """Return the object as it will stand after ``motion``, resting upright on the site."""
    turn = float(np.arctan2(motion.rotation[1, 0], motion.rotation[0, 0]))
    position = np.append(motion.apply(thing.position)[:2], site.level + thing.height / 2)
    return moved_to(thing, position, turn)


def _ends(request: Request, grasp: ApproachPath, release: ApproachPath) -> list[np.ndarray]:
    jaw = request.world.kinematics.jaw.value_for(grasp.width)
    return [np.append(path.descent[0][:-1], jaw) for path in (grasp, release)]


def carry_problem(request: Request, grasp: ApproachPath, release: ApproachPath) -> PathProblem:
    """Return the carry from grasp to release as a ``PathProblem``, for a plug-in planner."""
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
