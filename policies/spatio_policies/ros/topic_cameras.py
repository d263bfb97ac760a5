"""The policy node's cameras, each behind a perception node of its own."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, reduce

from rclpy.node import Node
from spatio_robot import Kinematics, Mount, SpatioError
from spatio_robot.model.camera_body import with_camera_body
from spatio_robot.ros.camera_names import FIXED, WRIST, camera_names
from spatio_robot.ros.parameters import Setting

from spatio_policies.interfaces import MAX_CAMERAS, CameraRig, Cameras
from spatio_policies.ros.topic_source import TopicSource


class TopicCameras:
    """Every camera is needed: the arm holds while any is silent. Its scenes tell if one is carried."""

    def __init__(self, node: Node) -> None:
        names = camera_names(node)
        if len(names) > MAX_CAMERAS:
            raise SpatioError(f"cameras has {len(names)} names, and takes at most {MAX_CAMERAS}.")
        self._heartbeat_timeout = Setting(
            node,
            "heartbeat_timeout",
            1.0,
            "Seconds without perception's heartbeat after which the arm holds.",
        )
        max_age = Setting(
            node,
            "max_scene_age",
            10.0,
            "The greatest age, in seconds, of a scene that is planned from.",
        )
        self._sources = [TopicSource(node, name, max_age) for name in names]
        self._is_default = names == [FIXED]

    def attend_to(
        self, request_id: str | int, instruction: str, features: Sequence[str], model: str | None
    ) -> None:
        """``model`` names the shipped weights that the policy was fitted to, if any."""
        for source in self._sources:
            source.attend_to({"id": request_id, "text": instruction, "model": model}, features)

    def check_heartbeats(self) -> None:
        for source in self._sources:
            try:
                source.check_heartbeat(self._heartbeat_timeout.value)
            except SpatioError as error:
                raise SpatioError(self._about(source, str(error))) from error

    def take_waiting(self) -> str:
        """Return why a look since the last call gave no scene, or "" if none failed to."""
        why = [
            self._about(one, one.waiting_because) for one in self._sources if one.waiting_because
        ]
        for source in self._sources:
            source.waiting_because = ""
        return "; ".join(why)

    def eyes(self) -> Cameras | None:
        """Return what a policy looks through, or None until each camera has given a scene."""
        sources = self._sources
        if [source for source in sources if not source.identify()]:
            return None
        for source in sources:
            if source.name == WRIST and not source.mount:
                # Its pose may be one that held for a moment, which would put everything elsewhere.
                raise SpatioError(
                    f"The camera {WRIST!r} is not known to be on the arm. Add link and "
                    "link_from_camera to its calibration, or hang its frame from an arm's link in TF."
                )
            if source.calibration is None and len(sources) > 1:
                raise SpatioError(
                    f"The pose of the camera {source.name!r} is unknown. Add base_from_camera to its "
                    "calibration."
                )
        fixed = [source for source in sources if not source.mount]
        carried = [source for source in sources if source.mount]
        return fixed[0] if len(sources) == 1 and fixed else CameraRig(fixed, carried)

    def with_bodies(self, kinematics: Kinematics) -> Kinematics:
        """Return the arm with the cameras that ``eyes`` found on it, so that plans keep them clear."""
        mounts = tuple(source.mount for source in self._sources if source.mount)
        return _with_bodies(kinematics, mounts) if mounts else kinematics

    def _about(self, source: TopicSource, text: str) -> str:
        return text if self._is_default else f"Camera {source.name!r}: {text}"


@lru_cache(maxsize=1)
def _with_bodies(kinematics: Kinematics, mounts: tuple[Mount, ...]) -> Kinematics:
    return Kinematics(reduce(with_camera_body, mounts, kinematics.description))
