"""Where a camera was when it took a picture, from TF, ``joint_states`` and its calibration."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

import numpy as np
from rclpy.node import Node
from scipy.spatial.transform import Rotation
from spatio_robot import Camera, Kinematics, Mount, Pose, SpatioError, load_arm
from spatio_robot.model.kinematics import TOOL_SITE
from spatio_robot.ros.arm_parameters import arm_name, driver_names, renamings
from spatio_robot.ros.history import NoReadingError
from spatio_robot.ros.joint_reader import JointHistory
from spatio_robot.ros.parameters import parameter
from spatio_robot.ros.plumbing import LATCHED
from spatio_robot.ros.transforms import TransformTree
from std_msgs.msg import String

# A webcam's stamp may be this many seconds after its exposure, so the pose must hold that long.
_BEFORE = (0.1, 0.2)
_STILL_METRES, _STILL_RADIANS = 0.004, 0.01
_READING_WAIT, _POLL = 0.3, 0.01  # seconds for which a picture waits for a reading after its stamp


class MovingError(SpatioError):
    """The picture is of no use, though nothing is wrong with the camera."""


class CameraPlacement:
    """The arm is loaded, and its joints are heard, only once a camera may be riding on it."""

    def __init__(self, node: Node) -> None:
        self.base_frame = parameter(node, "base_frame", "base_link", "The arm's base frame.")
        self._node, self._arm, self._renamings = node, arm_name(node), renamings(node)
        self._urdf = ""
        node.create_subscription(
            String, "robot_description", lambda urdf: setattr(self, "_urdf", urdf.data), LATCHED
        )
        self.tree = TransformTree()
        self.tree.listen(node)

    def locate(
        self, frame: str, stamp: float, file: Camera | None
    ) -> tuple[Pose | None, Mount | None]:
        """Return ``base_from_camera`` for a picture in that frame, and the camera's mount if it has one.

        Where a moving camera's pose is not known at ``stamp``, it raises ``NoReadingError``, and
        where it was changing fast, ``MovingError``.
        """
        tree, base = self.tree, self.base_frame
        if file and (mount := file.mount):
            return _at_rest(partial(self._mounted_pose, mount), stamp), mount
        # No camera sits at the base's origin, so an image in that frame is mislabelled.
        latest = tree.lookup(base, frame) if frame.lstrip("/") not in ("", base) else None
        if latest is None:
            return file.base_from_camera if file else None, None
        link = next(filter(self._is_link, tree.movable_ancestors(base, frame)), None)
        if link is None and not tree.is_moving(base, frame):
            return latest, None
        pose = _at_rest(partial(self._lookup, base, frame), stamp)
        return pose, None if link is None else Mount(link, self._lookup(link, frame))

    def _mounted_pose(self, mount: Mount, stamp: float) -> Pose:
        link = mount.link
        if link != TOOL_SITE and self.tree.movable_ancestors(self.base_frame, link):
            return self._lookup(self.base_frame, link, stamp) @ mount.link_from_camera
        # A wrong link is told of at once, even while there are no joints.
        self._kinematics.link_pose(link, self._kinematics.description.home)
        return self._kinematics.link_pose(link, self._joints.at(stamp)) @ mount.link_from_camera

    def _lookup(self, target: str, source: str, stamp: float | None = None) -> Pose:
        if (pose := self.tree.lookup(target, source, stamp)) is None:
            raise NoReadingError(f"TF no longer joins {source} to {target}.")
        return pose

    def _is_link(self, frame: str) -> bool:
        kinematics = self._kinematics
        with suppress(SpatioError):
            kinematics.link_pose(frame, kinematics.description.home)
            return frame != TOOL_SITE
        return False

    @cached_property
    def _kinematics(self) -> Kinematics:
        return Kinematics(load_arm(self._arm, self._description))

    @cached_property
    def _joints(self) -> JointHistory:
        return JointHistory(self._node, driver_names(self._kinematics.description, self._renamings))

    def _description(self) -> str:
        if not self._urdf:
            raise SpatioError("it names no model, and none has come on robot_description.")
        return self._urdf


def _at_rest(pose_at: Callable[[float], Pose], stamp: float) -> Pose:
    """Return the pose at ``stamp``, if it is known and had hardly changed just before."""
    deadline = time.monotonic() + _READING_WAIT
    while True:
        try:
            pose, *earlier = (pose_at(stamp - ago) for ago in (0, *_BEFORE))
            break
        except NoReadingError as error:
            if time.monotonic() > deadline:
                raise NoReadingError(f"The camera's pose is unknown. {error}") from error
            time.sleep(_POLL)
    for change in (pose.inverse() @ other for other in earlier):
        turn = Rotation.from_matrix(change.rotation.copy()).magnitude()
        if np.linalg.norm(change.translation) > _STILL_METRES or turn > _STILL_RADIANS:
            raise MovingError("The camera is moving, so its pictures are passed over.")
    return pose
