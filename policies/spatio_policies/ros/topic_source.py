"""Scenes from one camera's perception node, for a policy that must never wait for one."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Mapping, Sequence

from rclpy.node import Node
from spatio_perception import Scene
from spatio_perception.scene.serialization import scene_from_json
from spatio_robot import Camera, Mount, SpatioError
from spatio_robot.ros.camera_names import topic_of
from spatio_robot.ros.messages import from_json
from spatio_robot.ros.parameters import Setting
from spatio_robot.ros.plumbing import LATCHED, NEWEST, now
from std_msgs.msg import Header, String

from spatio_policies.interfaces import GiveUpError, Outcome

_NO_SCENE = "waiting for a fresh scene"


class TopicSource:
    """``waiting_because`` says why the last look gave no scene, and is empty if it gave one."""

    def __init__(self, node: Node, name: str, max_age: Setting[float]) -> None:
        self._node, self.name, self._max_age = node, name, max_age
        self._features: Sequence[str] = ()
        self._grounding = node.create_publisher(String, topic_of(name, "grounding"), LATCHED)
        self._message: String | None = None
        self._scene: Scene | None = None
        self._beat_at: float | None = None
        self._flaw = self.waiting_because = ""
        self.calibration: Camera | None = None  # as ``identify`` found it, if its pose is known
        node.create_subscription(
            String, topic_of(name, "scene"), lambda message: setattr(self, "_message", message), 1
        )
        node.create_subscription(
            Header,
            topic_of(name, "heartbeat"),
            lambda _: setattr(self, "_beat_at", time.monotonic()),
            NEWEST,
        )

    @property
    def camera(self) -> Camera:
        assert self.calibration is not None
        return self.calibration

    @property
    def mount(self) -> Mount | None:
        return _mount_of(self.calibration)

    def attend_to(self, request: Mapping[str, object], features: Sequence[str]) -> None:
        """Have perception ground this request. It is latched, so a restarted node hears too."""
        self._grounding.publish(String(data=json.dumps({**request, "features": features})))
        self.waiting_because, self._features = "", features

    def check_heartbeat(self, timeout: float) -> None:
        if self._beat_at is None:
            raise SpatioError("Waiting for perception's heartbeat.")
        if time.monotonic() - self._beat_at > timeout:
            raise SpatioError("Perception's heartbeat has stopped.")

    def identify(self) -> bool:
        """Take the camera's calibration from its last scene. Return False while there is none."""
        if (scene := self._latest()) is None:
            self.waiting_because = self._flaw or _NO_SCENE
        else:
            self.calibration = scene.camera
        return scene is not None

    def glance(self, instruction: str) -> Scene | None:
        scene = self.look(instruction, -math.inf) if self._message else None
        self.waiting_because = ""
        return scene

    def look(self, instruction: str, since: float) -> Scene | None:
        scene, max_age = self._latest(), self._max_age.value
        if scene and not -1.0 < now(self._node) - scene.stamp <= max_age:
            self._flaw = (
                f"the last scene was not within max_scene_age ({max_age:g} s) of this node's clock"
            )
        elif (
            scene
            and scene.stamp >= since
            and scene.intent
            and scene.intent.instruction == instruction
            and all(name in scene.features for name in self._features)
        ):
            if (_mount_of(scene.camera) is None) != (self.mount is None):
                change = "no longer" if self.mount else "now"
                reason = f"The camera {self.name!r} is {change} on the arm, by its calibration."
                raise GiveUpError(Outcome("miscalibrated", reason))
            self.waiting_because = ""
            return scene
        self.waiting_because = self._flaw or _NO_SCENE
        return None

    def _latest(self) -> Scene | None:
        if self._message is not None:
            message, self._message = self._message, None
            try:
                self._scene, self._flaw = scene_from_json(from_json(message)), ""
            except SpatioError as error:
                self._scene, self._flaw = None, str(error)
        return self._scene


def _mount_of(camera: Camera | None) -> Mount | None:
    return camera.mount if camera else None
