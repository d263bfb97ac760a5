"""Reading the flags that name cameras and their calibrations."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from spatio_cli.common.output import say

if TYPE_CHECKING:
    from spatio_robot import Camera


def camera_without_arm(path: Path | None) -> Camera | None:
    """Load a calibration for pictures that come with no joints, and say so if it needs them."""
    from spatio_robot import load_camera

    camera = load_camera(path) if path else None
    if camera and camera.mount:
        say(
            f"{path} is of a camera on the arm, and these pictures come with no joints. Its lens is "
            "used, and its pose is taken as unknown."
        )
    return camera


def check_fixed(camera: Camera, path: Path, job: str) -> None:
    from spatio_robot import SpatioError

    if camera.mount:
        raise SpatioError(f"{path} is of a camera on the arm, and {job} needs a fixed one.")


def check_webcams(webcams: Sequence[str] | None, calibrations: Sequence[Path]) -> None:
    """Refuse cameras that do not pair up with their calibrations. A rehearsal has no ``webcams``."""
    from spatio_policies.interfaces import MAX_CAMERAS
    from spatio_robot import SpatioError
    from spatio_robot.drivers.webcam import device_of

    if (count := max(len(webcams or ()), len(calibrations))) > MAX_CAMERAS:
        raise SpatioError(f"Give at most {MAX_CAMERAS} cameras, and not {count}.")
    if webcams is not None and len(webcams) != len(calibrations):
        raise SpatioError(
            f"There are {len(webcams)} of --webcam and {len(calibrations)} of --calibration. "
            "Give one --calibration for each --webcam, in the same order."
        )
    names: dict[Path, str] = {}
    for name in webcams or ():
        if (device := device_of(name)) in names:
            raise SpatioError(f"--webcam {names[device]} and --webcam {name} are the same device.")
        names[device] = name
