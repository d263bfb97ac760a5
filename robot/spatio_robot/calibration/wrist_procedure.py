"""The steps of calibrating a camera on the gripper, with a person (or the emulator) to help."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from spatio_robot.calibration.eye_in_hand import check_enough_views, fit_eye_in_hand
from spatio_robot.calibration.file import Calibration
from spatio_robot.calibration.lens import fit_lens, rough_lens, without_strays
from spatio_robot.calibration.posing import Poser
from spatio_robot.calibration.procedure import Result
from spatio_robot.calibration.sheets import Sighting, find_board
from spatio_robot.drivers.so101.driver import SO101Arm
from spatio_robot.drivers.so101.session import driving
from spatio_robot.drivers.webcam import Webcam
from spatio_robot.drivers.wrist_webcam import WristWebcam
from spatio_robot.errors import SafetyStopError, SpatioError
from spatio_robot.geometry.camera import Camera
from spatio_robot.model.kinematics import Kinematics
from spatio_robot.safety.parking import raised, way_up
from spatio_robot.utils.progress import track

# The shoulder, the elbow and the wrist's flex. The gripper points at the table 20 to 38 cm ahead,
# from 8 cm up or more, which leaves room for a camera whose place is not known yet.
_SHAPES = (
    (-1.6, 0.9, 1.45),
    (-1.3, 0.9, 1.45),
    (-1.0, 0.9, 1.0),
    (-0.7, 0.3, 1.45),
    (-0.7, 0.9, 0.6),
    (-0.4, 0.3, 1.45),
    (-0.4, 0.6, 0.6),
    (-0.4, 0.0, 1.45),
    (-0.1, 0.0, 1.45),
    (0.2, -0.3, 1.45),
)


class WristOperator(Protocol):
    def fix_board(self) -> None:
        """Fix the board to the table in front of the arm."""

    def touch_board(self) -> None:
        """Stand the limp arm's fingertips on the board, and keep them there."""

    def fold_arm(self) -> None:
        """Fold the arm again, and stand clear."""


def calibrate_wrist(
    arm: SO101Arm,
    webcam: Webcam,
    operator: WristOperator,
    lens: Camera | None = None,
    offsets: tuple[float, ...] | None = None,
) -> Result:
    """Calibrate a camera on the gripper, the joint offsets and the table's height.

    ``offsets`` are the joint offsets that ``arm`` was opened with, if any, and are not fitted
    again. If no ``lens`` is given, it is fitted to the same pictures.
    """
    if arm.held:
        raise SpatioError("The arm is holding, and must be limp. Run spatio arm park first.")
    image, lens_residual = webcam.capture().image, None
    if lens:
        lens.check_size(image)
    operator.fix_board()
    operator.touch_board()
    touch = _fresh_reading(arm)
    operator.fold_arm()
    with driving(arm) as session:
        readings, boards = _watch_board(Poser(arm, session), WristWebcam(webcam, arm))
    if not session.parked:
        raise SafetyStopError(session.ending)
    check_enough_views(boards)
    size = image.shape[1], image.shape[0]
    rough = lens or rough_lens(boards, *size)
    cleaned = [without_strays(board, rough) for board in boards]
    readings = list(itertools.compress(readings, cleaned))
    check_enough_views(boards := [board for board in cleaned if board])
    if lens is None:
        lens, lens_residual = fit_lens(boards, *size)
    fit = fit_eye_in_hand(arm.kinematics, lens, readings, boards, touch, offsets is not None)
    calibration = Calibration(fit.camera, offsets or fit.joint_offsets, arm.ranges_fingerprint)
    return Result(calibration, lens_residual, fit.residual, len(boards))


def _fresh_reading(arm: SO101Arm) -> np.ndarray:
    asked = arm.clock.now()
    while (state := arm.read()).stamp < asked:
        pass  # An arm that stays silent raises.
    return state.positions


def _watch_board(poser: Poser, webcam: WristWebcam) -> tuple[list[np.ndarray], list[Sighting]]:
    kinematics, readings, boards = poser.arm.kinematics, [], []
    poser.go(*way_up(kinematics, poser.session.guard.last))
    for pose in track(list(viewing_poses(kinematics)), "Views of the board"):
        poser.go(pose)
        picture, joints = webcam.capture(poser.wait)
        if board := find_board(picture.image):
            readings.append(joints)
            boards.append(board)
    # Rising straight up from the last pose would bend the wrist against its end stop.
    poser.go(raised(kinematics, poser.session.guard.last))
    return readings, boards


def viewing_poses(kinematics: Kinematics) -> Iterator[np.ndarray]:
    """Yield poses that turn the gripper about all three axes while it points at the board."""
    # A wider roll would swing a camera beside the fingers into the forearm.
    rolls = itertools.cycle((-0.7, 0.35, 0.0, 0.7, -0.35, 0.7, -0.7))
    # The base comes from either side, so that its backlash averages out.
    for number, pan in enumerate((-0.25, 0.25, 0.0)):
        for shape in _SHAPES[:: -1 if number % 2 else 1]:
            # The shut gripper hides the least of the board.
            yield np.clip([pan, *shape, next(rolls), 0.0], kinematics.lower, kinematics.upper)
