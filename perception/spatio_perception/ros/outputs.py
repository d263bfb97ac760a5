"""A perception pass as messages, each with the image's own stamp and optical frame."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import Pose as PoseMessage
from geometry_msgs.msg import PoseArray, Vector3
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2, PointField
from spatio_robot import Pose
from spatio_robot.ros.images import as_bytes, encode_image
from spatio_robot.ros.messages import to_json, to_point, to_pose
from std_msgs.msg import ColorRGBA, Header, String
from visualization_msgs.msg import Marker, MarkerArray

from spatio_perception.io.overlay import draw_overlay
from spatio_perception.ros.objects import ObjectPublisher, scene_from_object, size_of
from spatio_perception.scene.perception import Perception
from spatio_perception.scene.serialization import scene_to_json
from spatio_perception.scene.world import SceneObject

_CLOUD_WIDTH = 160


class Outputs:
    def __init__(self, node: Node, base_frame: str) -> None:
        self.objects = ObjectPublisher(node, base_frame)
        self._scene = node.create_publisher(String, "scene", 1)
        makers: list[tuple[type, str, Callable[[Perception, Header], Any]]] = [
            (PoseArray, "objects", _objects),
            (
                Image,
                "depth",
                lambda seen, header: encode_image(seen.camera.distort(seen.depth), header),
            ),
            (
                Image,
                "confidence",
                lambda seen, header: encode_image(seen.camera.distort(seen.confidence), header),
            ),
            (PointCloud2, "points", _points),
            (MarkerArray, "markers", _markers),
            (Image, "overlay", lambda seen, header: encode_image(draw_overlay(seen), header)),
        ]
        self._topics = [
            (node.create_publisher(kind, topic, 1), make) for kind, topic, make in makers
        ]

    def publish(self, seen: Perception, header: Header, request_id: object) -> None:
        own = self.objects.header_of(seen.scene, header.frame_id)
        frames = {"frame_id": own.frame_id, "optical_frame_id": header.frame_id}
        self._scene.publish(
            to_json(seen.scene.stamp, {"id": request_id, **frames, **scene_to_json(seen.scene)})
        )
        self.objects.publish(seen.scene, own)
        for publisher, make in self._topics:
            if publisher.get_subscription_count():
                publisher.publish(make(seen, header))


def _pose(seen: Perception, thing: SceneObject, rise: float = 0.0) -> PoseMessage:
    """Return the pose, in the optical frame, of a point so many metres above an object's centre."""
    pose = scene_from_object(seen.scene, thing) @ Pose(np.eye(3), np.array([0, 0, rise]))
    base_from_camera = seen.camera.base_from_camera
    return to_pose(base_from_camera.inverse() @ pose if base_from_camera else pose)


def _objects(seen: Perception, header: Header) -> PoseArray:
    """In the order of the scene's objects, which have the labels."""
    return PoseArray(header=header, poses=[_pose(seen, thing) for thing in seen.scene.objects])


def _markers(seen: Perception, header: Header) -> MarkerArray:
    asked = {thing.id for things in seen.scene.matches.values() for thing in things}
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for index, thing in enumerate(seen.scene.objects):
        pale = 0.2 if thing.id in asked else 1.0
        disc = Marker.CYLINDER if thing.flat_top or thing.hollow else Marker.SPHERE
        shape = Marker(
            header=header, ns="shapes", id=index, type=disc if thing.round else Marker.CUBE
        )
        shape.pose, shape.color = _pose(seen, thing), ColorRGBA(r=pale, g=1.0, b=pale, a=0.6)
        shape.scale = size_of(thing)
        label = Marker(
            header=header, ns="labels", id=index, type=Marker.TEXT_VIEW_FACING, text=thing.label
        )
        label.pose, label.color = (
            _pose(seen, thing, thing.height / 2 + 0.015),
            ColorRGBA(r=pale, g=1.0, b=pale, a=1.0),
        )
        label.scale = Vector3(z=0.015)
        markers += [shape, label]
        if thing.region is not None and seen.camera.base_from_camera:
            region = Marker(header=header, ns="regions", id=index, type=Marker.POINTS)
            outline = seen.camera.pose.inverse().apply(thing.region)
            region.points = [to_point(point) for point in outline]
            region.scale, region.color = Vector3(x=0.001, y=0.001), ColorRGBA(r=1.0, g=0.5, a=1.0)
            markers.append(region)
    return MarkerArray(markers=markers)


def _points(seen: Perception, header: Header) -> PointCloud2:
    """An organised cloud of every few pixels."""
    stride = max(1, seen.camera.width // _CLOUD_WIDTH)
    rows, columns = np.mgrid[0 : seen.camera.height : stride, 0 : seen.camera.width : stride]
    points = np.zeros(rows.shape, [("xyz", "<f4", 3), ("bgra", "u1", 4)])
    points["xyz"] = (
        seen.camera.rays(np.stack([columns, rows], axis=-1)) * seen.depth[rows, columns, None]
    )
    points["bgra"][..., :3] = seen.image[rows, columns, ::-1]
    return PointCloud2(
        header=header,
        height=points.shape[0],
        width=points.shape[1],
        fields=[
            PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
            for index, name in enumerate(("x", "y", "z", "rgb"))
        ],
        point_step=points.itemsize,
        row_step=points[0].nbytes,
        data=as_bytes(points),
        is_dense=True,
    )
