"""The steps of calibrating a fixed camera, with a person (or the emulator) to handle the sheets."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from spatio_robot.calibration.file import Calibration
from spatio_robot.calibration.hand_eye import fit_hand_eye
from spatio_robot.calibration.lens import fit_lens
from spatio_robot.calibration.posing import Poser
from spatio_robot.calibration.sheets import Sighting, find_board, find_marker
from spatio_robot.drivers.so101.driver import SO101Arm
from spatio_robot.drivers.so101.session import driving
from spatio_robot.drivers.webcam import Webcam
from spatio_robot.errors import PoorFitError, SafetyStopError
from spatio_robot.geometry.camera import Camera
from spatio_robot.model.kinematics import Kinematics
from spatio_robot.safety.parking import way_up
from spatio_robot.utils.progress import track

VIEWS = 15
_VIEW_SECONDS, _PROMPT_SECONDS = 60.0, 2.0
_STILL, _NEW = 0.002, 0.04  # shares of the image's width
# The gripper points ahead with its pads level, so that the card lies on the lower one.
_LOADING = np.array([0.0, -0.6, 0.7, -0.1, 0.0, 0.4])
_CLEARANCE = 0.045
_CARD_REACH = 0.1


class Operator(Protocol):
    def show_board(self) -> None:
        """Hold the board before the camera in a new place and tilt. It returns at once."""

    def lay_board(self) -> None:
        """Lay the board on the table in front of the arm."""

    def clear_table(self) -> None:
        """Take the board away, and stand clear."""

    def load_card(self, wait: Callable[[], None]) -> None:
        """Hold the card between the pads. Call ``wait`` until that is so."""

    def unload_card(self, wait: Callable[[], None]) -> None:
        """Take hold of the card, which the gripper will then let go."""


@dataclass(frozen=True)
class Result:
    calibration: Calibration
    lens_residual: float | None  # pixels; None if the lens was given
    residual: float  # metres
    poses: int


def calibrate(
    arm: SO101Arm,
    webcam: Webcam,
    operator: Operator,
    lens: Camera | None = None,
) -> Result:
    """Calibrate a fixed camera's lens and pose, the joint offsets and the table's height.

    ``arm`` must have been opened with no joint offsets. A given ``lens`` is not fitted again.
    """
    image, lens_residual = webcam.capture().image, None
    if lens is None:
        views: list[Sighting] = []
        for _ in track(range(VIEWS), "Views of the board"):
            views.append(_steady_board(arm, webcam, views, operator.show_board))
        lens, lens_residual = fit_lens(views, image.shape[1], image.shape[0])
    lens.check_size(image)
    operator.lay_board()
    board = _steady_board(arm, webcam, [])
    operator.clear_table()
    with driving(arm) as session:
        readings, markers = _watch_card(Poser(arm, session), webcam, operator)
    if not session.parked:
        raise SafetyStopError(session.ending)
    lens = replace(lens, base_from_camera=None, mount=None)
    fit = fit_hand_eye(arm.kinematics, lens, readings, markers, board)
    calibration = Calibration(fit.camera, fit.joint_offsets, arm.ranges_fingerprint)
    return Result(calibration, lens_residual, fit.residual, len(markers))


def _steady_board(
    arm: SO101Arm,
    webcam: Webcam,
    earlier: list[Sighting],
    prompt: Callable[[], None] = lambda: None,
) -> Sighting:
    """Wait until the board is still, in a place where it has not been."""
    deadline, prompted, before = arm.clock.now() + _VIEW_SECONDS, -np.inf, None
    while arm.clock.now() < deadline:
        if arm.clock.now() - prompted > _PROMPT_SECONDS:
            prompted = arm.clock.now()
            prompt()
        image = webcam.capture().image
        seen, width = find_board(image), image.shape[1]
        still = seen and before and _shift(seen, before) < _STILL * width
        if seen and still and all(_shift(seen, view) > _NEW * width for view in earlier):
            return seen
        before = seen
    raise PoorFitError(
        f"The board was not seen still{' in a new place' if earlier else ''} "
        f"within {_VIEW_SECONDS:.0f} s. Check the light and the focus."
    )


def _shift(one: Sighting, other: Sighting) -> float:
    """The mean distance in pixels between the corners that both show."""
    mine, theirs = np.nonzero((one.points[:, None] == other.points).all(-1))
    distances = np.linalg.norm(one.pixels[mine] - other.pixels[theirs], axis=1)
    return float(distances.mean()) if len(distances) else np.inf


def _watch_card(
    poser: Poser, webcam: Webcam, operator: Operator
) -> tuple[list[np.ndarray], list[Sighting]]:
    kinematics, go, wait = poser.arm.kinematics, poser.go, poser.wait
    gripping = np.append(_LOADING[:-1], kinematics.lower[-1])
    go(*way_up(kinematics, poser.session.guard.last), _LOADING)
    operator.load_card(wait)
    go(gripping)
    readings, markers = [], []
    for pose in track(list(marker_poses(kinematics)), "Poses of the marker"):
        go(pose)
        for _ in range(6):
            wait()
        if marker := find_marker(webcam.capture().image):
            readings.append(poser.arm.read().positions)
            markers.append(marker)
    go(gripping)
    operator.unload_card(wait)
    go(_LOADING)
    return readings, markers


def marker_poses(kinematics: Kinematics) -> Iterator[np.ndarray]:
    """Yield poses that vary every joint, with the card roughly face up and clear of the table."""
    rolls = itertools.cycle((-0.4, 0.0, 0.4, 0.2, -0.2))
    # Shoulder, elbow, and the gripper's pitch below the horizontal.
    shapes = (
        (-1.6, 1.0, 0.6),
        (-1.6, 1.4, 0.3),
        (-1.3, 1.0, 0.55),
        (-1.0, 0.6, 0.85),
        (-0.6, 0.2, 0.95),
        (-1.0, 1.3, 0.3),
        (-0.6, 1.5, -0.1),
        (-0.2, 1.5, -0.1),
    )
    # The base comes from either side, so that its backlash averages out.
    for number, pan in enumerate((-0.7, -0.35, 0.7, 0.35, 0.0)):
        for shoulder, elbow, pitch in shapes[:: -1 if number % 2 else 1]:
            joints = np.array(
                [pan, shoulder, elbow, pitch - shoulder - elbow, next(rolls), -np.inf]
            )
            joints = joints.clip(kinematics.lower, kinematics.upper)
            if kinematics.tool_pose(joints).apply([0, 0, -_CARD_REACH])[2] > _CLEARANCE:
                yield joints
