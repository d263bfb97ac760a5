"""A scene's objects as typed messages and TF frames, where their packages are installed."""

from __future__ import annotations

from typing import Any

from geometry_msgs.msg import Vector3
from rclpy.node import Node
from scipy.spatial.transform import Rotation
from spatio_robot import Pose
from spatio_robot.ros.messages import header, to_pose
from spatio_robot.ros.optional import spatio_messages, tf2_messages, vision_messages
from spatio_robot.ros.transforms import OBJECT_FRAME, to_transform
from std_msgs.msg import Header

from spatio_perception.scene.world import BASE_FRAME, Scene, SceneObject

# Without the camera's pose, up is taken to be the top of the image.
_UPRIGHT_IN_PICTURE = Rotation.from_euler("x", 90, degrees=True)


def scene_from_object(scene: Scene, thing: SceneObject) -> Pose:
    """Return the pose of its box, with x along its length and z up."""
    is_posed = scene.frame == BASE_FRAME
    turn = Rotation.from_euler("z", thing.yaw) if is_posed else _UPRIGHT_IN_PICTURE
    return Pose(turn.as_matrix(), thing.position)


def size_of(thing: SceneObject) -> Vector3:
    return Vector3(x=float(thing.length), y=float(thing.width), z=float(thing.height))


class ObjectPublisher:
    """Its messages are in the scene's own frame, with the time at which the image was taken."""

    def __init__(self, node: Node, base_frame: str) -> None:
        self._base_frame = base_frame
        # TF is shared by all namespaces.
        self._prefix = f"{node.get_namespace()}/".lstrip("/") + OBJECT_FRAME
        self._detections = vision_messages and node.create_publisher(
            vision_messages.Detection3DArray, "detections", 1
        )
        self._frames = tf2_messages and node.create_publisher(tf2_messages.TFMessage, "/tf", 10)

    def header_of(self, scene: Scene, optical_frame: str) -> Header:
        return header(scene.stamp, self._base_frame if scene.frame == BASE_FRAME else optical_frame)

    def publish(self, scene: Scene, stamped: Header) -> None:
        if self._detections:
            detections = [_detection(scene, thing, stamped) for thing in scene.objects]
            self._detections.publish(
                vision_messages.Detection3DArray(header=stamped, detections=detections)
            )
        if self._frames and stamped.frame_id and scene.objects:
            transforms = [
                to_transform(
                    scene_from_object(scene, thing),
                    stamped.frame_id,
                    f"{self._prefix}{thing.id}",
                    scene.stamp,
                )
                for thing in scene.objects
            ]
            self._frames.publish(tf2_messages.TFMessage(transforms=transforms))

    def to_message(self, scene: Scene, thing: SceneObject) -> Any:
        """Return a ``spatio_interfaces/Object``."""
        return spatio_messages.Object(
            id=thing.id,
            name=thing.label,
            confidence=float(thing.confidence),
            pose=to_pose(scene_from_object(scene, thing)),
            size=size_of(thing),
            hollow=bool(thing.hollow),
            frame=f"{self._prefix}{thing.id}",
        )


def _detection(scene: Scene, thing: SceneObject, stamped: Header) -> Any:
    """Its first result is the object's name. Each further one is a phrase that it fits."""
    detection = vision_messages.Detection3D(header=stamped, id=str(thing.id))
    detection.bbox.center = to_pose(scene_from_object(scene, thing))
    detection.bbox.size = size_of(thing)
    fits = {
        phrase: match.confidence
        for phrase, matches in scene.matches.items()
        for match in matches
        if match.is_same(thing)
    }
    for name, score in ({thing.label: thing.confidence} | fits).items():
        result = vision_messages.ObjectHypothesisWithPose()
        result.hypothesis.class_id, result.hypothesis.score = name, float(score)
        result.pose.pose = detection.bbox.center
        detection.results.append(result)
    return detection
