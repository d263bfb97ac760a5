"""Calibration files: ROS ``camera_info`` YAML, optionally with the camera's pose."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt

from spatio_robot.errors import SpatioError
from spatio_robot.geometry.camera import Camera, Mount
from spatio_robot.geometry.camera_dialects import flat_numbers, standard_keys
from spatio_robot.geometry.frames import Pose
from spatio_robot.utils.settings_file import read_yaml, validate
from spatio_robot.utils.storage import write_text

# Metres. A pose that is farther from its frame than this was given in another unit.
_MAX_DISTANCE = {"base_from_camera": 10.0, "link_from_camera": 1.0}
_OWN_KEYS = ("base_from_camera", "link_from_camera", "table_height")
_MODELS = ("plumb_bob", "rational_polynomial", "equidistant", "")


Numbers = Annotated[list[float], BeforeValidator(flat_numbers)]


class _PoseEntry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    translation: Numbers = Field(min_length=3, max_length=3)
    quaternion_xyzw: Numbers = Field(min_length=4, max_length=4)


class _CameraInfo(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    image_width: PositiveInt
    image_height: PositiveInt
    camera_matrix: Numbers = Field(min_length=9, max_length=9)
    distortion_model: str = "plumb_bob"
    distortion_coefficients: Numbers = Field(default_factory=list)
    projection_matrix: Any = None
    base_from_camera: _PoseEntry | None = None
    link: str | None = Field(None, min_length=1, max_length=200)
    link_from_camera: _PoseEntry | None = None
    table_height: float = Field(0.0, gt=-1, lt=1)

    @property
    def is_fisheye(self) -> bool:
        return self.distortion_model == "equidistant"


class _Projection(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    projection_matrix: Numbers = Field(min_length=12, max_length=12)


def load_camera(path: Path | str, rectified: bool = False) -> Camera:
    """Read a calibration. The camera's pose and ``table_height`` are optional, in metres.

    The pose is ``base_from_camera``, or ``link`` and ``link_from_camera`` for a camera on the arm.
    With ``rectified``, it is the camera of the images that ROS has already undistorted.
    """
    try:
        return camera_from_info(read_yaml(Path(path)), rectified)
    except SpatioError as error:
        raise SpatioError(f"{path}: {error}") from error


def camera_from_info(content: Any, rectified: bool = False) -> Camera:
    """Build a camera from the fields of a calibration file or of a ``CameraInfo`` message."""
    info = validate(_CameraInfo, standard_keys(content))
    if rectified:
        info = _rectified(info)
    _check_spelling(content)
    fx, _, cx, _, fy, cy, *last_row = info.camera_matrix
    if fx <= 0 or fy <= 0 or last_row != [0, 0, 1]:
        raise SpatioError(
            "camera_matrix must be [fx, 0, cx, 0, fy, cy, 0, 0, 1] with fx and fy above 0. Calibrate the camera."
        )
    if not (0 < cx < info.image_width and 0 < cy < info.image_height):
        raise SpatioError(
            "camera_matrix puts the centre outside the image, so it is for another image size."
        )
    mount = _mount(info)
    pose = _pose("base_from_camera", info.base_from_camera) if info.base_from_camera else None
    if pose is not None and pose.translation[2] <= info.table_height:
        raise SpatioError(
            "base_from_camera puts the camera below the table. Is it the inverse transform?"
        )
    camera = Camera(
        info.image_width,
        info.image_height,
        fx,
        fy,
        cx,
        cy,
        _distortion(info),
        pose,
        info.table_height,
        info.is_fisheye,
        mount,
    )
    if pose is not None:
        camera.check_sees_table()
    return camera


def _check_spelling(content: Mapping[Any, Any]) -> None:
    """Refuse a key that looks like a misspelling of one of Spatio's, such as the pose.

    Other unknown keys are allowed, since other programs may use them.
    """
    for key in (str(key).lower() for key in content if key not in _OWN_KEYS):
        close = difflib.get_close_matches(key, _OWN_KEYS, 1, 0.85)
        if close and close[0] not in content:
            raise SpatioError(f"there is a key like {key!r}. Did you mean {close[0]}?")


def _mount(info: _CameraInfo) -> Mount | None:
    if info.link is None and info.link_from_camera is None:
        return None
    if info.base_from_camera is not None:
        raise SpatioError(
            "a camera has base_from_camera if it stands still, or link and link_from_camera if it "
            "rides on the arm. Keep one of the two."
        )
    if info.link is None:
        raise SpatioError(
            "link_from_camera needs link, the name of the link that carries the camera."
        )
    if info.link_from_camera is None:
        raise SpatioError("link needs link_from_camera, the camera's pose in that link's frame.")
    return Mount(info.link, _pose("link_from_camera", info.link_from_camera))


def _rectified(info: _CameraInfo) -> _CameraInfo:
    """Return the calibration of rectified images: no distortion, and P's intrinsics if given."""
    given = {"projection_matrix": info.projection_matrix or [0] * 12}
    matrix = np.reshape(validate(_Projection, given).projection_matrix, (3, 4))[:, :3]
    return info.model_copy(
        update={
            "camera_matrix": matrix.ravel().tolist() if matrix.any() else info.camera_matrix,
            "distortion_model": "",
            "distortion_coefficients": [],
        }
    )


def _distortion(info: _CameraInfo) -> tuple[float, ...]:
    coefficients = tuple(info.distortion_coefficients)
    if info.distortion_model not in _MODELS:
        raise SpatioError(
            f"distortion_model {info.distortion_model!r} is not supported. Use plumb_bob, "
            "rational_polynomial or equidistant."
        )
    if info.is_fisheye:
        # Some drivers pad the four with a zero.
        if len(coefficients) < 4 or any(coefficients[4:]):
            raise SpatioError(
                f"a fisheye lens has 4 distortion_coefficients, not {len(coefficients)}."
            )
        return coefficients[:4]
    if len(coefficients) not in (0, 4, 5, 8, 12, 14):
        raise SpatioError(
            f"distortion_coefficients has {len(coefficients)} numbers, where 5 or 8 are expected."
        )
    return coefficients


def _pose(key: str, entry: _PoseEntry) -> Pose:
    if abs(np.linalg.norm(entry.quaternion_xyzw) - 1) > 0.01:
        raise SpatioError(f"{key}.quaternion_xyzw must have length 1.")
    if np.linalg.norm(entry.translation) > _MAX_DISTANCE[key]:
        raise SpatioError(
            f"{key}.translation is over {_MAX_DISTANCE[key]:.0f} m away. Give it in metres."
        )
    return Pose.from_quaternion(entry.translation, entry.quaternion_xyzw)


def _entry(pose: Pose) -> dict[str, list[float]]:
    return {
        "translation": pose.translation.tolist(),
        "quaternion_xyzw": pose.quaternion_xyzw.tolist(),
    }


def save_camera(path: Path, camera: Camera, more: Mapping[str, Any] | None = None) -> None:
    distortion = camera.coefficients.tolist()
    content: dict[str, Any] = {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_matrix": {"rows": 3, "cols": 3, "data": camera.matrix.ravel().tolist()},
        "distortion_model": camera.distortion_model,
        "distortion_coefficients": {"rows": 1, "cols": len(distortion), "data": distortion},
    }
    # A camera on the arm may also have a pose in the base frame, which holds for one moment only.
    if (mount := camera.mount) is not None:
        content |= {"link": mount.link, "link_from_camera": _entry(mount.link_from_camera)}
    elif camera.base_from_camera is not None:
        content["base_from_camera"] = _entry(camera.base_from_camera)
    if mount is not None or camera.base_from_camera is not None:
        content["table_height"] = camera.table_height
    text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None)
    write_text(path, text + (yaml.safe_dump(dict(more), sort_keys=False) if more else ""))
