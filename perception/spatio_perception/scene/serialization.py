"""A Scene as plain JSON values, for other processes."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from spatio_robot import Camera, Mount, Pose, SpatioError

from spatio_perception.scene.plans import TaskPlan
from spatio_perception.scene.world import Intent, Scene, SceneObject

_PLAN = TypeAdapter(TaskPlan)
_PLAIN_FIELDS = (
    "kind",
    "colour",
    "confidence",
    "width",
    "height",
    "yaw",
    "hollow",
    "cues",
    "candidates",
    "misfits",
    "id",
    "length",
    "round",
    "flat_top",
)


def scene_to_json(scene: Scene) -> dict[str, Any]:
    return {
        "stamp": scene.stamp,
        "frame": scene.frame,
        "table_height": scene.table_height,
        "aligned": scene.aligned,
        "familiar": scene.familiar,
        "model": scene.model,
        "ambiguous": scene.ambiguous,
        "doubt": scene.doubt,
        "error": scene.error,
        "notes": dict(scene.notes),
        "camera": scene.camera and _camera_to_json(scene.camera),
        "arm_mask": None if scene.arm_mask is None else _mask_to_json(scene.arm_mask),
        "intent": scene.intent and asdict(scene.intent),
        "objects": [_object_to_json(thing) for thing in scene.objects],
        "matches": {
            phrase: [_object_to_json(thing) for thing in things]
            for phrase, things in scene.matches.items()
        },
        "obstacles": scene.obstacles.round(3).tolist(),
        "features": {name: array_to_json(array) for name, array in scene.features.items()},
    }


def _camera_to_json(camera: Camera) -> dict[str, Any]:
    """Scenes are of undistorted pictures, so the lens's distortion is left out."""
    return {
        "size": [camera.width, camera.height],
        "intrinsics": [camera.fx, camera.fy, camera.cx, camera.cy],
        **_pose_to_json(camera.pose),
        "mount": camera.mount and _mount_to_json(camera.mount),
    }


def _camera_from_json(content: Mapping[str, Any], table_height: float) -> Camera:
    (width, height), (fx, fy, cx, cy) = content["size"], _finite(content["intrinsics"], 4)
    if min(width, height, fx, fy) <= 0:
        raise ValueError("the camera's size or focal length is not positive")
    pose = _pose_from_json(content)
    mount = None if content.get("mount") is None else _mount_from_json(content["mount"])
    return Camera(int(width), int(height), fx, fy, cx, cy, (), pose, table_height, mount=mount)


def _mount_to_json(mount: Mount) -> dict[str, Any]:
    return {"link": mount.link, "link_from_camera": _pose_to_json(mount.link_from_camera)}


def _mount_from_json(content: Mapping[str, Any]) -> Mount:
    if not (content["link"] and isinstance(content["link"], str)):
        raise ValueError("the camera's link is not a name")
    return Mount(content["link"], _pose_from_json(content["link_from_camera"]))


def _pose_to_json(pose: Pose) -> dict[str, Any]:
    return {
        "translation": pose.translation.tolist(),
        "quaternion_xyzw": pose.quaternion_xyzw.tolist(),
    }


def _pose_from_json(content: Mapping[str, Any]) -> Pose:
    return Pose.from_quaternion(
        _finite(content["translation"], 3), _finite(content["quaternion_xyzw"], 4)
    )


def _mask_to_json(mask: np.ndarray) -> dict[str, Any]:
    return {"shape": mask.shape, "bits": base64.b64encode(np.packbits(mask).tobytes()).decode()}


def _mask_from_json(content: Mapping[str, Any]) -> np.ndarray:
    rows, columns = content["shape"]
    bits = np.unpackbits(np.frombuffer(base64.b64decode(content["bits"]), np.uint8))
    return bits[: rows * columns].reshape(rows, columns).astype(bool)


def array_to_json(array: np.ndarray) -> dict[str, Any]:
    dtype = "<f2" if array.dtype == np.float16 else "<f4"
    data = base64.b64encode(array.astype(dtype).tobytes()).decode()
    return {"shape": array.shape, "dtype": dtype, "base64": data}


def array_from_json(content: Mapping[str, Any]) -> np.ndarray:
    if content["dtype"] not in ("<f2", "<f4"):
        raise ValueError("features are 16-bit or 32-bit floats")
    values = np.frombuffer(base64.b64decode(content["base64"]), content["dtype"])
    return _finite(values, *content["shape"]).astype(values.dtype)


def _object_to_json(thing: SceneObject) -> dict[str, Any]:
    return {
        "label": thing.label,
        **{name: getattr(thing, name) for name in _PLAIN_FIELDS},
        "position": thing.position.tolist(),
        "pixel": thing.pixel.tolist(),
        "region": None if thing.region is None else thing.region.round(5).tolist(),
        "size": thing.size.tolist(),
        "box": None if thing.box is None else thing.box.tolist(),
        "appearance": None if thing.appearance is None else thing.appearance.round(3).tolist(),
        "points": None if thing.points is None else thing.points.astype(float).round(4).tolist(),
        "fits": {name: float(fit) for name, fit in thing.fits.items()},
    }


def scene_from_json(content: Mapping[str, Any]) -> Scene:
    """Refuses anything incomplete or not finite, since an arm may move on it."""
    try:
        intent = None if content["intent"] is None else _intent_from_json(content["intent"])
        matches = {
            phrase: tuple(map(_object_from_json, things))
            for phrase, things in content["matches"].items()
        }
        if intent and not set(intent.phrases) <= set(matches):
            raise ValueError("the intent's phrases have no matches")
        stamp, table_height = _finite([content["stamp"], content["table_height"]], 2).tolist()
        objects = tuple(map(_object_from_json, content["objects"]))
        return Scene(
            stamp,
            content["frame"],
            objects,
            matches,
            _finite(content["obstacles"], -1, 3),
            intent,
            table_height,
            content["aligned"] is True,
            content["familiar"] is True,
            {name: array_from_json(array) for name, array in content.get("features", {}).items()},
            str(content.get("model", "")),
            tuple(map(str, content.get("ambiguous", ()))),
            str(content.get("doubt", "")),
            _camera_from_json(content["camera"], table_height) if content.get("camera") else None,
            _mask_from_json(content["arm_mask"]) if content.get("arm_mask") else None,
            _finite(content.get("error", Scene.error)).item(),
            {str(name): str(note) for name, note in content.get("notes", {}).items()},
        )
    except (
        KeyError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise SpatioError(f"A scene message is malformed: {error!r}.") from error


def _intent_from_json(content: Mapping[str, Any]) -> Intent:
    steps = tuple(_intent_from_json({**step, "steps": ()}) for step in content.get("steps", ()))
    known = {field.name: content[field.name] for field in fields(Intent) if field.name in content}
    plan = _PLAN.validate_python(content["plan"]) if content.get("plan") else None
    intent = Intent(**{**known, "unknown": tuple(content["unknown"]), "steps": steps, "plan": plan})
    if not all(
        phrase is None or (phrase and isinstance(phrase, str))
        for phrase in (intent.object, intent.destination)
    ):
        raise ValueError("a phrase is not text")
    return intent


def _object_from_json(content: Mapping[str, Any]) -> SceneObject:
    confidence, width, height, yaw = _finite(
        [content[key] for key in ("confidence", "width", "height", "yaw")], 4
    ).tolist()
    position, pixel = _finite(content["position"], 3), _finite(content["pixel"], 2)

    def flag(key: str) -> bool | None:
        return None if content.get(key) is None else content[key] is True

    def optional(key: str, *shape: int) -> np.ndarray | None:
        return None if content.get(key) is None else _finite(content[key], *shape)

    return SceneObject(
        content["kind"],
        content["colour"],
        confidence,
        position,
        width,
        height,
        yaw,
        pixel,
        content["hollow"] is True,
        {name: _finite(value).item() for name, value in content.get("cues", {}).items()},
        optional("region", -1, 3),
        tuple(map(str, content.get("candidates", ()))),
        tuple(map(str, content.get("misfits", ()))),
        None if content.get("id") is None else int(content["id"]),
        _finite(content.get("length", width)).item(),
        flag("round"),
        flag("flat_top"),
        box=optional("box", 4),
        points=optional("points", -1, 3),
        appearance=optional("appearance", -1),
        fits={name: _finite(fit).item() for name, fit in content.get("fits", {}).items()},
    )


def _finite(values: Any, *shape: int) -> np.ndarray:
    array = np.array(values, dtype=float).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("a number is not finite")
    return array
