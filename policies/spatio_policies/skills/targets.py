"""Where on the table a goal wants its object, and whether a later look shows it there."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_perception.scene.plans import SIDES
from spatio_perception.scene.relations import direction_of, misplacement
from spatio_robot import Kinematics

from spatio_policies.grasping.sites import Badness, Site, site_on_table
from spatio_policies.grounding.goals import Goal, support_of
from spatio_policies.grounding.looking import Looker
from spatio_policies.grounding.postconditions import has_arrived, sightings
from spatio_policies.interfaces import Outcome
from spatio_policies.motion.primitives import Motion, MotionPrimitives
from spatio_policies.skills.base import Plan, Result

SHIFT = 0.07  # metres in a bare direction, if the instruction gives none
_LEAST_SHIFT, _MOST_SHIFT = 0.02, 0.28
# For a place that is aimed at, and one that is accepted: the shares of a shift that it may be off by.
_ALONG, _ALONG_IF_SAID, _ACROSS = (0.35, 0.55), (0.1, 0.3), (0.25, 0.5)
_ANYWHERE = 0.3  # metres within which a thing is set down, if only the table is asked for
_AS_PLANNED = 0.03  # metres, and half its length


def _badness(goal: Goal, scene: Scene, slack: float) -> Badness:
    """Return a function that scores (N, 2) positions against the goal.

    Over 1 is out of place. ``slack`` is 0 for a place to aim at, and 1 for one to accept.
    """
    relation, step = goal.relation, goal.step
    origin = (goal.object.position if goal.origin is None else goal.origin)[:2]

    def badness(thing: SceneObject, centres: np.ndarray) -> np.ndarray:
        if goal.anchors:
            return misplacement(thing, centres, str(relation), goal.anchors, scene.camera, slack)
        if not (step and relation in SIDES and scene.camera):
            return np.linalg.norm(centres - origin, axis=1) / (_ANYWHERE * (1 + slack))
        x, y, _ = direction_of(str(relation), scene.camera)
        along, across = (
            np.array([[x, y], [-y, x]]) @ (centres - origin).T / (step.distance or SHIFT)
        )
        limits = [
            np.interp(slack, (0, 1), one)
            for one in (_ALONG_IF_SAID if step.distance else _ALONG, _ACROSS)
        ]
        return np.maximum(abs(along - 1) / limits[0], abs(across) / limits[1])

    return badness


def is_in_place(goal: Goal, thing: SceneObject, scene: Scene, slack: float = 1.0) -> bool:
    """Return whether the thing, as it is seen in the scene, is where the goal wants it."""
    if place := goal.destination:
        # The destination may have been nudged, or taken away.
        now = _as_seen(place, scene)
        is_near = now.distance_to(place.position) < place.width / 2
        return has_arrived(thing, now) or (is_near and has_arrived(thing, place))
    if goal.relation == "back":
        return thing.distance_to(goal.object.position) < _AS_PLANNED + thing.length / 2
    goal = replace(goal, anchors=tuple(_as_seen(anchor, scene) for anchor in goal.anchors))
    is_there = _badness(goal, scene, slack)(thing, thing.position[None, :2])[0] <= 1
    return bool(is_there) and support_of(thing, scene) is None


def _as_seen(thing: SceneObject, scene: Scene) -> SceneObject:
    return next((one for one in scene.objects if one.is_same(thing)), thing)


def check_target(goal: Goal, scene: Scene) -> Outcome | None:
    """Return why the goal's place on the table is impossible, "done" if it is met, or None."""
    label, distance = goal.object.label, goal.step.distance if goal.step else None
    if any(map(goal.object.is_same, goal.anchors)):
        return Outcome("impossible", f"The {label} cannot go beside itself.")
    if goal.relation in SIDES and scene.camera is None:
        return Outcome("impossible", "Sides are the camera's, and this scene has no camera.")
    if distance is not None and not _LEAST_SHIFT <= distance <= _MOST_SHIFT:
        limits = f"{100 * _LEAST_SHIFT:g} to {100 * _MOST_SHIFT:g} cm"
        return Outcome(
            "impossible", f"A thing is moved by {limits}, and not by {100 * distance:g}."
        )
    if not goal.is_held and is_in_place(goal, goal.object, scene, 0.4):
        return Outcome("done", f"The {label} is already there.")
    return None


def table_site(kinematics: Kinematics, goal: Goal, scene: Scene) -> Site:
    around = [anchor.position for anchor in goal.anchors] or [goal.object.position]
    middle = np.mean(around, axis=0) if goal.anchors or goal.origin is None else goal.origin
    return site_on_table(
        kinematics,
        scene,
        goal.object,
        middle,
        _badness(goal, scene, 0),
        goal.where,
        goal.skill != "push",
    )


def look_for_arrival(
    arm: MotionPrimitives,
    looker: Looker,
    goal: Goal,
    plan: Plan,
    before: Scene,
    verbs: tuple[str, str],
) -> Motion[Result]:
    """Move clear, look, and return whether the object has arrived, with the latest scene.

    ``verbs`` begin the outcome's reason: the first if the object is seen there, and the second if
    it is not seen at all.
    """
    thing, where, moved = goal.object, goal.where, plan.moved
    assert moved is not None
    looker.surroundings.note_moved(moved)
    yield from arm.go_home()
    for look in (looker.look, looker.look_past_the_arm):
        scene = yield from look()
        seen = sightings(thing, before, scene)
        # On the table, a look-alike that has come into view elsewhere must not pass for it.
        reach = np.inf if goal.destination else _AS_PLANNED + thing.length / 2
        arrived = [
            one
            for one in seen
            if is_in_place(goal, one, scene)
            and (one.is_same(thing) or one.distance_to(moved.position) < reach)
        ]
        # A twin that was nudged there does not count, if the thing itself is seen elsewhere.
        if arrived and all(one in arrived for one in seen if one.is_same(thing)):
            return Outcome("done", f"{verbs[0]} the {thing.label} {where}."), scene
    if not seen:
        reason = f"{verbs[1]} the {thing.label} {where}, but cannot see it there."
        return Outcome("unverified", reason), scene
    missed = "did not stay" if goal.destination else "did not end up"
    return Outcome("misplaced", f"The {thing.label} {missed} {where}."), scene
