"""Getting scenes that can be acted on, with lasting ids and without the arm in them."""

from __future__ import annotations

import numpy as np
from spatio_perception import Scene
from spatio_perception.scene.tracking import ObjectTracker
from spatio_perception.scene.world import BASE_FRAME

from spatio_policies.grounding.camera_check import check_camera
from spatio_policies.grounding.goals import NO_TABLE, unfamiliar
from spatio_policies.grounding.self_filter import without_arm
from spatio_policies.grounding.surroundings import Surroundings
from spatio_policies.interfaces import (
    GiveUpError,
    Outcome,
    SceneSource,
    WatchingSceneSource,
)
from spatio_policies.motion.primitives import Motion, MotionPrimitives

_SWING = 1.2  # radians that the base turns to take the arm out of the picture


def _is_finite(scene: Scene) -> bool:
    things = (*scene.objects, *(one for found in scene.matches.values() for one in found))
    parts = [part for one in things for part in (one.position, one.size, one.yaw, one.points)]
    return all(np.isfinite(part).all() for part in (scene.obstacles, *parts) if part is not None)


class Looker:
    def __init__(
        self,
        arm: MotionPrimitives,
        surroundings: Surroundings,
        source: SceneSource,
        instruction: str,
        only_familiar: bool,
    ) -> None:
        self._arm, self.surroundings, self.source = arm, surroundings, source
        self.instruction, self._only_familiar = instruction, only_familiar
        # A source may give no ids, or start them afresh, so objects are tracked here.
        self._tracker = ObjectTracker()
        self.is_undisturbed = True  # whether the arm has yet to touch anything
        self._unchecked: tuple[Scene, np.ndarray] | None = None  # the last look, with the joints

    def look(self) -> Motion[Scene]:
        arm = self._arm
        arm.activity, since = "looking", arm.state.stamp
        while (scene := self.source.look(self.instruction, since)) is None:
            yield arm.command
        if not _is_finite(scene):
            raise GiveUpError(Outcome("uncertain", "The scene has a number that is not finite."))
        joints = arm.state.positions
        scene = without_arm(arm.kinematics, self._tracker.identify(scene), joints)
        self.surroundings.saw(scene, joints, self.is_undisturbed)
        self._unchecked = scene, joints
        yield arm.command
        return self.trusted(scene)

    def look_past_the_arm(self) -> Motion[Scene]:
        """Swing the arm aside if there is room, and look."""
        arm = self._arm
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

    def glance(self) -> Scene | None:
        """Return a scene that is newer than the last look, if one is ready. It may be distrusted."""
        source, latest = self.source, self.surroundings.latest
        scene = source.glance(self.instruction) if isinstance(source, WatchingSceneSource) else None
        if scene is None or (latest and scene.stamp < latest.stamp):
            return None
        return self._tracker.identify(scene)

    def check_camera(self) -> Outcome | None:
        """Return a refusal if the last look showed the arm where its calibration does not put it."""
        look, self._unchecked = self._unchecked, None
        return check_camera(self._arm.kinematics, *look) if look else None

    def distrust(self, scene: Scene) -> Outcome | None:
        if self._only_familiar and not scene.familiar:
            return unfamiliar(scene)
        return NO_TABLE if scene.frame == BASE_FRAME and not scene.aligned else None

    def trusted(self, scene: Scene) -> Scene:
        if reason := self.distrust(scene):
            raise GiveUpError(reason)
        return scene
