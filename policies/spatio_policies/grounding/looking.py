"""Getting scenes that can be acted on: from every camera, with lasting ids, and without the arm."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_perception.language.intents import plan_of
from spatio_perception.scene.fusion import fuse
from spatio_perception.scene.tracking import ObjectTracker
from spatio_perception.scene.world import BASE_FRAME
from spatio_robot import Pose

from spatio_policies.grounding.camera_check import check_camera
from spatio_policies.grounding.goals import NO_TABLE, unfamiliar
from spatio_policies.grounding.self_filter import standing_obstacles, without_arm, without_gripper
from spatio_policies.grounding.surroundings import Surroundings
from spatio_policies.grounding.viewpoints import close_views, hides_table, wide_views, work_offset
from spatio_policies.grounding.watching import as_known
from spatio_policies.interfaces import (
    CameraRig,
    Cameras,
    GiveUpError,
    Outcome,
    SceneSource,
    WatchingSceneSource,
)
from spatio_policies.motion.primitives import TRAVEL, Motion, MotionPrimitives

_SWING = 1.2  # radians that the base turns to take the arm out of the picture
_PAN = 0.6  # radians to each side, from which a camera on the arm sees the rest of the table
_LEAST_DIP = 0.5  # the sine of a view's elevation, below which it shows little of the table
_MOST_VIEWPOINTS = 4  # to which a route is sought
_IN_THE_MIDDLE, _NEAR = 0.35, 1.5  # of the picture from its centre, and times the aim's distance


class _View(NamedTuple):
    scene: Scene
    joints: np.ndarray
    is_fixed: bool
    distance: float = 0.0  # metres to the thing that it was a closer look at


def _is_finite(scene: Scene) -> bool:
    things = (*scene.objects, *(one for found in scene.matches.values() for one in found))
    parts = [part for one in things for part in (one.position, one.size, one.yaw, one.points)]
    return all(np.isfinite(part).all() for part in (scene.obstacles, *parts) if part is not None)


class Looker:
    """``source`` is the first camera. A look is by the fixed cameras, or else by the carried ones."""

    def __init__(
        self,
        arm: MotionPrimitives,
        surroundings: Surroundings,
        eyes: Cameras,
        instruction: str,
        only_familiar: bool,
    ) -> None:
        self._rig = rig = eyes if isinstance(eyes, CameraRig) else CameraRig([eyes])
        self._arm, self.surroundings, self.source = arm, surroundings, (*rig.fixed, *rig.carried)[0]
        self.instruction, self._only_familiar = instruction, only_familiar
        # A source may give no ids, or start them afresh, so objects are tracked here.
        self._tracker = ObjectTracker()
        self.is_undisturbed = True  # whether the arm has yet to touch anything
        self._views: list[_View] = []  # of the last look, and of the closer looks since
        self._has_panned = False
        self.is_outdated = False  # whether things may have been moved since those views
        self._unchecked: list[_View] = []
        self._tried: list[tuple[SceneObject, bool]] = []  # for a closer look, since the last look

    def look(self) -> Motion[Scene]:
        rig, arm = self._rig, self._arm
        if not rig.fixed and self.surroundings.latest is None:
            # It looks before it first moves, so that no motion is for a sentence that is declined.
            (view, *_) = yield from self._see(rig.carried)
            if not any(step.object for step in plan_of(view.scene.intent).steps):
                return view.scene
            if view.scene.familiar and _looks_down(view.scene):
                self.surroundings.saw(self._cleaned(view), view.joints, lasting=False)
        if not rig.fixed and not arm.has_work_left:
            aims = wide_views(arm.kinematics, rig.carried[0].camera, 0)
            if not (yield from self._aim(aims)):
                reason = "The camera on the arm cannot be brought to where it sees the table."
                raise GiveUpError(Outcome("blocked", reason))
        self._views, self._tried = (yield from self._see(rig.fixed or rig.carried)), []
        self._unchecked = [view for view in self._views if view.is_fixed]
        self._has_panned = self.is_outdated = False
        return (yield from self._fused())

    def look_again(self) -> Motion[Scene]:
        """Give a doubtful look another chance. A carried camera alone looks to both sides."""
        return (yield from self.look() if self._rig.fixed else self.look_past_the_arm())

    def look_past_the_arm(self) -> Motion[Scene]:
        """Look from where the arm hides the least, if there is room to move it there."""
        rig, arm = self._rig, self._arm
        if not rig.fixed:
            for pan in () if self._has_panned else (-_PAN, _PAN):
                if (yield from self._aim(wide_views(arm.kinematics, rig.carried[0].camera, pan))):
                    yield from self._add_view()
            self._has_panned = True
            return (yield from self._fused())
        fixed = [view for view in self._views if view.is_fixed]
        hides = (hides_table(arm.kinematics, view.scene, view.joints) for view in fixed)
        if rig.carried and not all(hides):
            # A new look would forget the closer ones.
            return (yield from self._fused() if self._views[len(fixed) :] else self.look())
        yield from arm.unfold()
        arm.activity = "moving out of the camera's way"
        aside, pan = np.array(arm.kinematics.description.home), arm.kinematics.pan
        aside[pan] -= np.copysign(_SWING, arm.command[pan] - aside[pan])
        try:
            yield from arm.travel(aside)
        except GiveUpError as error:
            if error.outcome.code != "blocked":
                raise
        return (yield from self.look())

    @property
    def can_look_closer(self) -> bool:
        return bool(self._rig.carried) and not self._arm.has_work_left

    def look_closer(
        self, things: Iterable[SceneObject], to_name: bool = False
    ) -> Motion[Scene | None]:
        """Aim a carried camera at the first thing that it has not seen from near, or return None."""
        arm = self._arm
        for thing in things if self.can_look_closer else ():
            if self._was_examined(thing, to_name):
                continue
            if self.is_outdated:
                yield from self.look()
            self._tried.append((thing, to_name))
            arm.activity = f"taking a closer look at the {thing.label}"
            views = close_views(arm.kinematics, self._rig.carried[0].camera, thing, to_name)
            if (yield from self._aim(views)):
                yield from self._add_view(thing)
                return (yield from self._fused())
        return None

    def _was_examined(self, thing: SceneObject, to_name: bool) -> bool:
        for view in self._views:
            if view.distance and (camera := view.scene.camera):
                seen = camera.pose.inverse().apply(thing.position)
                off = np.abs(camera.project(seen) / [camera.width, camera.height] - 0.5).max()
                if 0 < seen[2] < _NEAR * view.distance and off < _IN_THE_MIDDLE:
                    return True
        return any(thing.is_same(one) and why == to_name for one, why in self._tried)

    def _aim(self, viewpoints: Iterable[np.ndarray]) -> Motion[bool]:
        arm = self._arm
        for joints in itertools.islice(viewpoints, _MOST_VIEWPOINTS):
            joints[-1] = arm.command[-1]
            if self.surroundings.has_room_at(joints, arm.held):
                yield from arm.unfold()
                if route := self.surroundings.route(arm.command, joints, arm.held):
                    return (yield from arm.move(route, TRAVEL))
        return False

    def _see(self, sources: Sequence[SceneSource]) -> Motion[list[_View]]:
        arm, scenes = self._arm, dict[int, Scene]()
        arm.activity, since = "looking", arm.state.stamp
        while True:
            for number, source in enumerate(sources):
                if number not in scenes and (scene := source.look(self.instruction, since)):
                    scenes[number] = scene
            if len(scenes) == len(sources):
                break
            yield arm.command
        if not all(map(_is_finite, scenes.values())):
            raise GiveUpError(Outcome("uncertain", "The scene has a number that is not finite."))
        is_fixed = sources is self._rig.fixed
        return [_View(scenes[n], arm.state.positions, is_fixed) for n in range(len(sources))]

    def _add_view(self, thing: SceneObject | None = None) -> Motion[None]:
        """Add what the carried cameras see from here, unless that cannot be trusted."""
        for view in (yield from self._see(self._rig.carried)):
            scene = view.scene
            if scene.camera and scene.aligned and not self.distrust(scene):
                way = thing.position - scene.camera.pose.translation if thing else 0
                self._views.append(view._replace(distance=float(np.linalg.norm(way))))

    def _fused(self) -> Motion[Scene]:
        arm, (first, *others) = self._arm, self._views
        scene = first.scene
        if others or not first.is_fixed:
            scene = fuse([self._cleaned(view) for view in self._views])
        if not first.is_fixed:
            scene = _from_the_base(scene, arm)
        joints = self._views[-1].joints
        scene = without_arm(arm.kinematics, self._tracker.identify(scene), joints)
        self.surroundings.saw(scene, joints, self.is_undisturbed)
        yield arm.command
        return self.trusted(scene)

    def _cleaned(self, view: _View) -> Scene:
        kinematics = self._arm.kinematics
        scene = (
            view.scene if view.is_fixed else without_gripper(kinematics, view.scene, view.joints)
        )
        scene = without_arm(kinematics, scene, view.joints)
        # From so near, RGB alone makes obstacles of the gripper.
        is_guess = view.distance and scene.error >= Scene.error
        points = standing_obstacles(kinematics, scene, view.joints)
        return replace(scene, obstacles=points[:0] if is_guess else points)

    def glance(self) -> Scene | None:
        """Return a scene that is newer than the last look, if one is ready. It may be distrusted."""
        source, latest = self.source, self.surroundings.latest
        watches = self._rig.fixed and isinstance(source, WatchingSceneSource)
        scene = source.glance(self.instruction) if watches else None  # type: ignore[attr-defined]
        if scene is None or (latest and scene.stamp < latest.stamp):
            return None
        scene = self._tracker.identify(scene)
        return (
            as_known(scene, self._views[0].scene, latest) if self._views[1:] and latest else scene
        )

    def check_camera(self) -> Outcome | None:
        """Return a refusal if the last look showed the arm where a calibration does not put it."""
        views, self._unchecked = self._unchecked, []
        checks = (check_camera(self._arm.kinematics, one.scene, one.joints) for one in views)
        return next(filter(None, checks), None)

    def distrust(self, scene: Scene) -> Outcome | None:
        if self._only_familiar and not scene.familiar:
            return unfamiliar(scene)
        return NO_TABLE if scene.frame == BASE_FRAME and not scene.aligned else None

    def trusted(self, scene: Scene) -> Scene:
        if reason := self.distrust(scene):
            raise GiveUpError(reason)
        return scene


def _looks_down(scene: Scene) -> bool:
    return bool(scene.aligned and scene.camera and scene.camera.pose.rotation[2, 2] < -_LEAST_DIP)


def _from_the_base(scene: Scene, arm: MotionPrimitives) -> Scene:
    """Turn a carried camera upright, however it is mounted, so that its sides are the arm's."""
    if scene.camera is None:
        return scene
    eye, work = scene.camera.pose.translation, work_offset(arm.kinematics)
    down = min(scene.camera.pose.rotation[2, 2], -0.1)
    level = max(np.sqrt(1 - min(down**2, 1)), 0.05) * work / np.linalg.norm(work)
    pose = Pose.looking_at(eye, eye + np.append(level, down))
    return replace(scene, camera=replace(scene.camera, base_from_camera=pose))
