"""One least-squares fit of a wrist camera's mount, the joint offsets and the table's height.

It minimises the reprojection error of a board on the table, seen from many arm poses. Those views
cannot tell the wrist's roll from a turn of the camera about the same axis. So the roll's offset
comes from touching the board once with the fingertips, which also checks the fit independently.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np
from scipy.optimize import least_squares

from spatio_robot.calibration.hand_eye import (
    JOINT_PLAY,
    MIN_POSES,
    PIXEL_NOISE,
    Fit,
    check_fit,
    miss_of,
    pose_of,
)
from spatio_robot.calibration.sheets import TOUCHED_CORNER, Sighting
from spatio_robot.errors import PoorFitError
from spatio_robot.geometry.camera import Camera, Mount
from spatio_robot.geometry.frames import Pose
from spatio_robot.model.kinematics import TOOL_SITE, Kinematics

# The most that the data may leave the mount in doubt, as a standard deviation along any direction.
MAX_POSITION_DOUBT, MAX_ANGLE_DOUBT = 0.0025, np.radians(0.6)
# Metres by which the touching fingertip may come out beside its corner, and above or below it.
MAX_TOUCH_ASIDE, MAX_TOUCH_HEIGHT = 0.012, 0.01
MAX_TOUCH_TURN = np.radians(10)  # from a roll that was known before
MAX_MISPRINT = 0.025  # the share by which the board may come out too large or too small
_FREE, _KNOWN = 1.0, 1e-5  # radians by which an offset may differ from 0
# The unknowns: the camera (6), the board's place, turn and height (4), and the offsets of the three
# joints that pitch. Then the play of each joint in each pose.
_CAMERA, _BOARD, _OFFSETS = slice(0, 6), slice(6, 10), slice(10, 13)
_SHARED, _ARM, _ROLL = 13, 5, 4


def _base_from_board(unknowns: np.ndarray) -> Pose:
    x, y, turn, height = unknowns[_BOARD]
    return pose_of(np.array([0, 0, turn, x, y, height]))


def _offsets(unknowns: np.ndarray) -> np.ndarray:
    return np.array([0.0, *unknowns[_OFFSETS], 0.0, 0.0])


class _Problem:
    def __init__(
        self,
        kinematics: Kinematics,
        lens: Camera,
        readings: np.ndarray,
        boards: Sequence[Sighting],
        offset_doubt: float,
    ) -> None:
        self._lens, self._readings, self._boards = lens, readings, boards
        self._offset_doubt, self._noise = offset_doubt, PIXEL_NOISE * lens.width / 640
        self._seen = lens.undistort_pixels(np.concatenate([board.pixels for board in boards]))
        self._points = np.concatenate([board.points for board in boards])
        self._views = np.repeat(range(len(boards)), [len(board.points) for board in boards])
        # Most of the Jacobian's columns move the joints of one pose alone.
        self._tool = lru_cache(8 * len(boards))(kinematics.tool_pose)

    def corners(self, unknowns: np.ndarray, scale: float = 1.0) -> np.ndarray:
        """Return the (N, 3) corners that were seen, each in the optical frame of its view."""
        joints = self._readings + _offsets(unknowns)
        if len(unknowns) > _SHARED:
            joints[:, :_ARM] += unknowns[_SHARED:].reshape(-1, _ARM)
        tools = [self._tool(tuple(pose)) for pose in joints.tolist()]
        rotations = np.array([tool.rotation for tool in tools])[self._views]
        positions = np.array([tool.translation for tool in tools])[self._views]
        from_tools = _base_from_board(unknowns).apply(scale * self._points) - positions
        in_tool = np.einsum("nji,nj->ni", rotations, from_tools)
        return pose_of(unknowns[_CAMERA]).inverse().apply(in_tool)

    def errors(self, unknowns: np.ndarray, scale: float = 1.0) -> np.ndarray:
        """Return the reprojection errors, joint offsets and joint play, in standard deviations."""
        misses = (self._lens.project(self.corners(unknowns, scale)) - self._seen).ravel()
        priors = unknowns[_OFFSETS] / self._offset_doubt, unknowns[_SHARED:] / JOINT_PLAY
        return np.concatenate([misses / self._noise, *priors])

    def first_guess(self) -> np.ndarray:
        """Solve AX = XB in closed form, as if the joints had no offsets."""
        tools = [self._tool(tuple(pose)) for pose in self._readings.tolist()]
        views = [board.camera_from_sheet(self._lens) for board in self._boards]
        rotation, translation = cv2.calibrateHandEye(
            [tool.rotation for tool in tools],
            [tool.translation for tool in tools],
            [view.rotation for view in views],
            [view.translation for view in views],
            method=cv2.CALIB_HAND_EYE_PARK,
        )
        if not (np.isfinite(rotation).all() and np.isfinite(translation).all()):
            raise _too_alike()
        board = tools[0] @ Pose(rotation, translation) @ views[0]
        x, y, z = board.translation
        turn = np.arctan2(board.rotation[1, 0], board.rotation[0, 0])
        mount = [*cv2.Rodrigues(rotation)[0].ravel(), *translation.ravel()]
        return np.array([*mount, x, y, turn, z, 0, 0, 0])

    def scale(self, unknowns: np.ndarray, jacobian: np.ndarray) -> float:
        """Return the board's scale as the arm measures it, where 1 is its proper size.

        It takes one Gauss-Newton step from the solution ``unknowns``.
        """
        errors, step = self.errors(unknowns), 1e-6
        slopes = np.column_stack([jacobian, (self.errors(unknowns, 1 + step) - errors) / step])
        return 1 - float(np.linalg.lstsq(slopes, errors, rcond=None)[0][-1])

    def residual(self, unknowns: np.ndarray) -> float:
        """Return the corners' RMS error in metres.

        The fitted joint play is left out, since the arm will have play again when it works.
        """
        return miss_of(self.corners(unknowns[:_SHARED]), self._seen, self._lens)


def fit_eye_in_hand(
    kinematics: Kinematics,
    lens: Camera,
    readings: Sequence[np.ndarray],
    boards: Sequence[Sighting],
    touch: np.ndarray,
    offsets_known: bool = False,
) -> Fit:
    """Fit the mount to ``boards``, seen at the joint ``readings``, or raise ``PoorFitError``.

    At the joints ``touch``, the fixed fingertip stood on the board's ``TOUCHED_CORNER``, and the
    moving one further along its x axis. With ``offsets_known`` the readings are taken to be right.
    """
    check_enough_views(boards)
    doubt = _KNOWN if offsets_known else _FREE
    problem = _Problem(kinematics, lens, np.array(readings), boards, doubt)
    rough = least_squares(problem.errors, problem.first_guess(), x_scale="jac", max_nfev=25)
    start = np.append(rough.x, np.zeros(len(boards) * _ARM))
    solved = least_squares(problem.errors, start, x_scale="jac", max_nfev=8)
    unknowns, board = solved.x, _base_from_board(solved.x)
    offsets = _offsets(unknowns) * (not offsets_known)
    before = kinematics.tool_pose(touch + offsets)
    along = before.rotation.T @ board.rotation[:, 0]
    roll = float(np.arctan2(along[1], along[0]))
    offsets[_ROLL] = 0.0 if offsets_known else roll
    tool = kinematics.tool_pose(touch + offsets)
    mount = Mount(TOOL_SITE, tool.inverse() @ before @ pose_of(unknowns[_CAMERA]))
    height = float(board.translation[2])
    camera = replace(lens, base_from_camera=None, mount=mount, table_height=height)
    fit = Fit(camera, tuple(offsets.tolist()), problem.residual(unknowns))
    _check_conditioning(solved.jac)
    check_fit(
        fit,
        kinematics.description.joints,
        "Did the board move, or is the camera loose on the gripper?",
    )
    if abs((scale := problem.scale(unknowns, solved.jac)) - 1) > MAX_MISPRINT:
        raise PoorFitError(
            f"By the arm's motion, the board is {100 * scale:.0f} % of its proper size. "
            "Measure it, and print it at 100 %."
        )
    tip = board.inverse().apply(tool.apply([0, 0, -kinematics.description.gripper.tip_length]))
    _check_touch(tip - TOUCHED_CORNER, roll - offsets[_ROLL])
    return fit


def check_enough_views(boards: Sequence[Sighting]) -> None:
    if len(boards) < MIN_POSES:
        raise PoorFitError(
            f"The board was seen in only {len(boards)} poses, and {MIN_POSES} are needed. It must "
            "lie in front of the arm, and the camera must look the way that the gripper points."
        )


def _too_alike() -> PoorFitError:
    return PoorFitError(
        "The poses in which the board was seen are too alike to fix the camera's mount. "
        "Lay the board straight ahead of the arm, in good light, and check the focus."
    )


def _check_conditioning(jacobian: np.ndarray) -> None:
    """Raise ``PoorFitError`` if the views leave the camera's mount too uncertain.

    The errors are in standard deviations, so the covariance is the inverse of J'J.
    """
    _, strengths, directions = np.linalg.svd(jacobian, full_matrices=False)
    roots = directions.T[_CAMERA] / strengths.clip(min=1e-9)
    angle, position = (np.linalg.norm(part, 2) for part in (roots[:3], roots[3:]))
    if angle > MAX_ANGLE_DOUBT or position > MAX_POSITION_DOUBT:
        raise _too_alike()


def _check_touch(miss: np.ndarray, turn: float) -> None:
    """Raise ``PoorFitError`` if the fingertips' touch disagrees with the fit.

    ``miss`` is the vector from the corner to the fingertip, in metres in the board's frame.
    ``turn`` is the error of the wrist's roll, in radians.
    """
    aside = float(np.linalg.norm(miss[:2]))
    if aside > MAX_TOUCH_ASIDE or abs(miss[2]) > MAX_TOUCH_HEIGHT or abs(turn) > MAX_TOUCH_TURN:
        turned = f", and the gripper turned by {abs(np.degrees(turn)):.0f} degrees" if turn else ""
        raise PoorFitError(
            f"The pictures and the touch disagree: they put the fixed fingertip {1000 * aside:.0f} "
            f"mm beside its corner and {1000 * abs(miss[2]):.0f} mm off the board{turned}. Was "
            "each fingertip on its own corner, and did the board stay put?"
        )
