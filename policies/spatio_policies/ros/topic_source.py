"""Scenes from the perception node, for a policy that must never wait for one."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Sequence

from rclpy.node import Node
from spatio_perception import Scene
from spatio_perception.scene.serialization import scene_from_json
from spatio_robot import SpatioError
from spatio_robot.ros.messages import from_json
from spatio_robot.ros.parameters import Setting
from spatio_robot.ros.plumbing import LATCHED, NEWEST, now
from std_msgs.msg import Header, String


class TopicSource:
    """``waiting_because`` says why the last look gave no scene, and is empty if it gave one."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._features: Sequence[str] = ()
        self._heartbeat_timeout = Setting(
            node,
            "heartbeat_timeout",
            1.0,
            "Seconds without perception's heartbeat after which the arm holds.",
        )
        self._max_age = Setting(
            node,
            "max_scene_age",
            10.0,
            "The greatest age, in seconds, of a scene that is planned from.",
        )
        self._grounding = node.create_publisher(String, "grounding", LATCHED)
        self._message: String | None = None
        self._scene: Scene | None = None
        self._beat_at: float | None = None
        self._flaw = self.waiting_because = ""
        node.create_subscription(
            String, "scene", lambda message: setattr(self, "_message", message), 1
        )
        node.create_subscription(
            Header, "heartbeat", lambda _: setattr(self, "_beat_at", time.monotonic()), NEWEST
        )

    def attend_to(
        self,
        request_id: str | int,
        instruction: str,
        features: Sequence[str],
        model: str | None = None,
    ) -> None:
        """Have perception ground this instruction. It is latched, so a restarted node hears too.

        ``model`` names the shipped weights that the policy was fitted to, if any.
        """
        request = {"id": request_id, "text": instruction, "features": features, "model": model}
        self._grounding.publish(String(data=json.dumps(request)))
        self.waiting_because, self._features = "", features

    def check_heartbeat(self) -> None:
        if self._beat_at is None:
            raise SpatioError("Waiting for perception's heartbeat.")
        if time.monotonic() - self._beat_at > self._heartbeat_timeout.value:
            raise SpatioError("Perception's heartbeat has stopped.")

    def glance(self, instruction: str) -> Scene | None:
        scene = self.look(instruction, -math.inf) if self._message else None
        self.waiting_because = ""
        return scene

    def look(self, instruction: str, since: float) -> Scene | None:
        if self._message is not None:
            message, self._message = self._message, None
            try:
                self._scene, self._flaw = scene_from_json(from_json(message)), ""
            except SpatioError as error:
                self._scene, self._flaw = None, str(error)
        scene, max_age = self._scene, self._max_age.value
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
            self.waiting_because = ""
            return scene
        self.waiting_because = self._flaw or "waiting for a fresh scene"
        return None
