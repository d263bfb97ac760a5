"""Calibrations from OpenCV scripts and Kalibr, brought to the keys of ROS's ``camera_info``."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from spatio_robot.errors import SpatioError

# Each key's spellings, in lower case and without separators.
_SPELLINGS = {
    "image_width": ("imagewidth", "width"),
    "image_height": ("imageheight", "height"),
    "image_size": ("imagesize", "resolution"),
    "camera_matrix": ("cameramatrix", "k", "mtx"),
    "distortion_coefficients": (
        *("distortioncoefficients", "distortioncoeffs", "distortion", "d"),
        *("distcoefficients", "distcoeffs", "distcoeff", "distcoefs", "dist"),
    ),
    "projection_matrix": ("projectionmatrix", "p"),
}
_KEY_OF = {spelling: key for key, spellings in _SPELLINGS.items() for spelling in spellings}
_LENS_KEY = re.compile(r"distort|radial|tangential|^[kp]\d$|^xi$")
_LENS_LIST = re.compile(r"dist(?!ance)|coef")
_FISHEYE = re.compile(r"(opencv|cv)?(fisheye|equidistant|kannalabrandt\d?)")
_KALIBR_CAMERA = re.compile(r"cam\d+")


def flat_numbers(value: Any) -> Any:
    """Flatten a ROS or OpenCV matrix, a list of rows, or a mapping of x, y, z (and w) to a list."""
    if isinstance(value, dict):
        return value["data"] if "data" in value else [value[key] for key in "xyzw" if key in value]
    if isinstance(value, list) and len(value) <= 14 and all(isinstance(row, list) for row in value):
        return [number for row in value for number in row]
    return value


def standard_keys(content: Any) -> Any:
    """Return the calibration with its keys renamed to ROS's.

    An unknown key that may describe the lens is an error, unless the distortion is also given.
    """
    if not isinstance(content, dict):
        return content
    content = _from_kalibr(content)
    if not _has_matrix(content) and (
        inner := [key for key in content if _has_matrix(content[key])]
    ):
        raise SpatioError(
            f"it has cameras under {', '.join(map(repr, inner))[:80]}. Give each camera a file of "
            "its own, with its keys at the top level."
        )
    standard: dict[Any, Any] = {}
    # A key of ROS's own comes first. Another spelling only fills in for it.
    for key in sorted(content, key=lambda key: key not in _SPELLINGS):
        name, value = _KEY_OF.get(_plain(key), key), content[key]
        if name == "distortion_coefficients" and key != name and not isinstance(value, list | dict):
            name = key
        known = standard.setdefault(name, value)
        is_in_doubt = name not in content or (
            name == "distortion_coefficients" and not _has_numbers(known)
        )
        if is_in_doubt and _has_numbers(value) and flat_numbers(known) != flat_numbers(value):
            raise SpatioError(f"it gives {name} twice, and {str(key)[:40]!r} disagrees. Keep one.")
    size = standard.pop("image_size", None)
    if isinstance(size, dict) and {"width", "height"} <= set(size):
        size = [size["width"], size["height"]]
    size = flat_numbers(size)
    if isinstance(size, list) and len(size) == 2:
        standard = {"image_width": size[0], "image_height": size[1], **standard}
    coefficients = standard.get("distortion_coefficients")
    if isinstance(coefficients, dict) and "data" not in coefficients:
        raise SpatioError("distortion_coefficients must be a list: k1, k2, p1, p2, k3.")
    if not _has_numbers(coefficients) and (key := next(_lens_keys(standard), None)):
        raise SpatioError(
            f"{key[:40]!r} may describe the lens, and is not understood. Give the lens as "
            "distortion_coefficients: [k1, k2, p1, p2, k3]."
        )
    if mark := next((key for key, one in standard.items() if _marks_fisheye(key, one)), None):
        if (model := standard.get("distortion_model")) and not _marks_fisheye("model", model):
            raise SpatioError(f"{mark} marks a fisheye, and distortion_model does not. Keep one.")
        standard["distortion_model"] = "equidistant"
    return standard


def _plain(key: Any) -> str:
    return re.sub(r"[\W_]", "", str(key).lower())


def _has_matrix(content: Any) -> bool:
    return isinstance(content, dict) and "camera_matrix" in map(_KEY_OF.get, map(_plain, content))


def _marks_fisheye(key: Any, value: Any) -> bool:
    if isinstance(value, str):
        return _plain(key).endswith(("model", "type")) and bool(_FISHEYE.fullmatch(_plain(value)))
    return "fisheye" in _plain(key) and value in (True, 1)


def _lens_keys(content: dict[Any, Any]) -> Iterator[str]:
    """Yield the keys, at any depth, that are named like distortion terms and are not all zero."""
    for key, value in content.items():
        is_list = isinstance(value, list | dict) and _LENS_LIST.search(_plain(key))
        if (is_list or _LENS_KEY.search(_plain(key))) and _has_numbers(value):
            yield str(key)
        elif isinstance(value, dict):
            yield from _lens_keys(value)


def _has_numbers(value: Any) -> bool:
    if isinstance(value, dict):
        return _has_numbers(value.get("data", list(value.values())))
    if isinstance(value, list):
        return any(map(_has_numbers, value))
    return type(value) in (int, float) and value != 0


def _from_kalibr(content: dict[Any, Any]) -> dict[Any, Any]:
    cameras = [key for key in content if _KALIBR_CAMERA.fullmatch(str(key))]
    if not cameras or _has_matrix(content):
        return content
    if len(cameras) > 1:
        raise SpatioError(f"this camchain has {len(cameras)} cameras. Keep the one that is used.")
    camera = content[cameras[0]]
    if not isinstance(camera, dict) or camera.get("camera_model") != "pinhole":
        raise SpatioError("of Kalibr's camera models, only pinhole is supported.")
    if not isinstance(intrinsics := camera.get("intrinsics"), list) or len(intrinsics) != 4:
        raise SpatioError("a Kalibr camera's intrinsics are [fu, fv, pu, pv].")
    fx, fy, cx, cy = intrinsics
    model = camera.get("distortion_model", "none")
    return {
        **content,
        **camera,
        cameras[0]: None,
        "camera_matrix": [fx, 0, cx, 0, fy, cy, 0, 0, 1],
        "distortion_model": "plumb_bob" if model in ("radtan", "none") else model,
    }
