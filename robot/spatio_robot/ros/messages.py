"""Times, poses, joints and JSON, to and from standard messages."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Quaternion
from geometry_msgs.msg import Pose as PoseMessage
from std_msgs.msg import Header, String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from spatio_robot.errors import SpatioError
from spatio_robot.geometry.frames import Pose
from spatio_robot.utils.storage import FORMAT_VERSION

# A planned segment's id starts so. It stands in the frame_id, for which joints have no other use.
SEGMENT_PREFIX = "segment-"
MAX_REQUEST = 4096
REQUEST_TOO_LONG = f"The request has over {MAX_REQUEST} characters."


def to_seconds(stamp: Time | Duration) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def to_stamp(seconds: float) -> Time:
    return Time(sec=int(seconds), nanosec=int(seconds % 1 * 1e9))


def to_duration(seconds: float) -> Duration:
    return Duration(sec=int(seconds), nanosec=int(seconds % 1 * 1e9))


def header(seconds: float, frame: str = "") -> Header:
    return Header(stamp=to_stamp(seconds), frame_id=frame)


def to_point(xyz: np.ndarray) -> Point:
    x, y, z = map(float, xyz)
    return Point(x=x, y=y, z=z)


def to_pose(pose: Pose) -> PoseMessage:
    x, y, z, w = pose.quaternion_xyzw.tolist()
    return PoseMessage(
        position=to_point(pose.translation), orientation=Quaternion(x=x, y=y, z=z, w=w)
    )


def to_json(stamp: float, content: Mapping[str, Any]) -> String:
    return String(data=json.dumps({"format_version": FORMAT_VERSION, "stamp": stamp, **content}))


def from_json(message: String) -> dict[str, Any]:
    try:
        content = json.loads(message.data)
    except (ValueError, RecursionError) as error:
        raise SpatioError(f"The message is not JSON: {error}.") from error
    if (
        not isinstance(content, dict)
        or content.get("format_version", FORMAT_VERSION) != FORMAT_VERSION
    ):
        raise SpatioError(f"The message is not a JSON object of format_version {FORMAT_VERSION}.")
    return content


def read_request(message: String, default_id: str) -> tuple[str | int, str]:
    """Return a request's id and text. It is plain text, or ``{"id": ..., "text": ...}``."""
    if len(message.data) > MAX_REQUEST:
        raise SpatioError(REQUEST_TOO_LONG)
    if not message.data.lstrip().startswith("{"):
        return default_id, message.data
    content = from_json(message)
    request_id, text = content.get("id", default_id), content.get("text")
    if not isinstance(text, str) or not isinstance(request_id, str | int):
        raise SpatioError('A JSON request is {"id": "any name", "text": "the words"}.')
    return request_id, text


def in_order(joints: Sequence[str], names: Sequence[str], values: Sequence[float]) -> np.ndarray:
    """Return the values of ``joints`` in order, from a message that may list more, in any order."""
    by_name = dict(zip(names, values, strict=False))
    missing = [joint for joint in joints if joint not in by_name]
    if missing or len(names) != len(values):
        raise SpatioError(
            f"It lacks a position for {', '.join(missing) or 'a joint that it names'}."
        )
    ordered = np.array([by_name[joint] for joint in joints])
    if not np.isfinite(ordered).all():
        raise SpatioError("It has a position that is not finite.")
    return ordered


def to_trajectory(
    joints: Sequence[str], target: np.ndarray, stamp: float, duration: float
) -> JointTrajectory:
    """Return a trajectory of one point, to reach in ``duration`` seconds.

    A zero stamp means "from now".
    """
    message = to_timed_trajectory(joints, np.array([duration]), target[None])
    message.header = header(stamp)
    return message


def to_timed_trajectory(
    joints: Sequence[str],
    times: np.ndarray,
    positions: np.ndarray,
    velocities: np.ndarray | None = None,
) -> JointTrajectory:
    """Return a trajectory that reaches (T, joints) positions ``times`` seconds after it arrives."""
    points = [
        JointTrajectoryPoint(
            positions=positions[row].tolist(),
            velocities=[] if velocities is None else velocities[row].tolist(),
            time_from_start=to_duration(seconds),
        )
        for row, seconds in enumerate(times)
    ]
    return JointTrajectory(joint_names=list(joints), points=points)
