"""One least-squares fit of the camera's pose, the joint offsets and the table's height.

It minimises the reprojection error of the card's marker at many arm poses, and of the board on the
table. The base joint's offset cannot be told from a turn of the camera about the base, so it is
fixed at 0.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from spatio_robot.calibration.file import offset_limit
from spatio_robot.calibration.sheets import GRIP_DISTANCE, Sighting
from spatio_robot.errors import PoorFitError
from spatio_robot.geometry.camera import Camera
from spatio_robot.geometry.frames import Pose
from spatio_robot.model.kinematics import Kinematics

MIN_POSES = 12
MAX_RESIDUAL = 0.004  # metres, at the sheet
MAX_TABLE_HEIGHT = 0.05
_CARD_THICKNESS = 0.001
PIXEL_NOISE = 0.5  # per 640 of the image's width
_MARKER_DOUBT = 0.01  # the share by which its apparent size may be off
JOINT_PLAY = 0.006  # radians by which a joint may differ from its reading, pose by pose
# The unknowns: the camera (6), four offsets, the card's slide, turn and apparent growth (4), and
# the board's place, turn and height (4). Then the play of each joint in each pose.
_CAMERA, _OFFSETS, _CARD, _BOARD = slice(0, 6), slice(6, 10), slice(10, 14), slice(14, 18)
_SHARED, _ARM = 18, 5


@dataclass(frozen=True)
class Fit:
    camera: Camera  # with its pose or mount, and the table's height
    joint_offsets: tuple[float, ...]
    residual: float  # root mean square, in metres across the line of sight


def tool_from_card(slide: Sequence[float] = (0, 0), turn: float = 0.0, face: int = 1) -> Pose:
    """Return the marker card's pose in the tool frame, given how it slid and turned in the grip.

    The card lies flat on the fixed pad. With ``face`` 1 its print is towards the moving finger.
    """
    upright = np.array([[0, 0, face], [-face, 0, 0], [0, -1, 0]])
    rotation = Rotation.from_euler("x", turn).as_matrix() @ upright
    place = [_CARD_THICKNESS * (face > 0), *slide] + rotation @ [0, GRIP_DISTANCE, 0]
    return Pose(rotation, place)


def pose_of(vector: np.ndarray) -> Pose:
    """Return the pose of a rotation vector followed by a translation."""
    return Pose(cv2.Rodrigues(vector[:3])[0], vector[3:])


def miss_of(corners: np.ndarray, pixels: np.ndarray, lens: Camera) -> float:
    """Return the RMS metres between (..., 3) optical-frame corners and their pixels' rays."""
    seen = lens.rays(pixels) * corners[..., 2:]
    return float(np.sqrt(np.square(seen - corners).sum(-1).mean()))


def _offsets(unknowns: np.ndarray) -> np.ndarray:
    return np.array([0.0, *((unknowns[_OFFSETS] + np.pi) % (2 * np.pi) - np.pi), 0.0])


class _Problem:
    def __init__(
        self,
        kinematics: Kinematics,
        lens: Camera,
        readings: np.ndarray,
        markers: Sequence[Sighting],
        board: Sighting,
    ) -> None:
        self._kinematics, self._lens, self._readings = kinematics, lens, readings
        self._markers, self._board = markers, board
        self._seen = [lens.undistort_pixels(sighting.pixels) for sighting in (*markers, board)]
        self._noise = PIXEL_NOISE * lens.width / 640

    def marker_corners(self, unknowns: np.ndarray, face: int) -> np.ndarray:
        """Return the marker's (poses, 4, 3) predicted corners in the base frame."""
        # Blur rounds a marker's corners, so it looks a little smaller than it was printed.
        *slide, turn, growth = unknowns[_CARD]
        corners = tool_from_card(slide, turn, face).apply((1 + growth) * self._markers[0].points)
        joints = self._readings + _offsets(unknowns)
        if len(unknowns) > _SHARED:
            joints[:, :_ARM] += unknowns[_SHARED:].reshape(-1, _ARM)
        return np.array([self._kinematics.tool_pose(pose).apply(corners) for pose in joints])

    def errors(self, unknowns: np.ndarray, face: int) -> np.ndarray:
        """Return the reprojection errors of markers and board, and the priors' errors.

        The priors are on the marker's apparent size and the joints' play. All are in standard
        deviations.
        """
        x, y, turn, height = unknowns[_BOARD]
        board = pose_of(np.array([0, 0, turn, x, y, height])).apply(self._board.points)
        points = np.concatenate([*self.marker_corners(unknowns, face), board])
        pixels = self._lens.project(pose_of(unknowns[_CAMERA]).apply(points))
        misses = (pixels - np.concatenate(self._seen)).ravel()
        priors = unknowns[_CARD][-1:] / _MARKER_DOUBT, unknowns[_SHARED:] / JOINT_PLAY
        return np.concatenate([misses / self._noise, *priors])

    def first_guess(self, roll: float, face: int) -> np.ndarray:
        unknowns = np.zeros(_SHARED)
        unknowns[_OFFSETS][-1] = roll
        _, rotation, translation = cv2.solvePnP(
            self.marker_corners(unknowns, face).reshape(-1, 3),
            np.concatenate(self._seen[:-1]),
            self._lens.matrix,
            np.zeros(4),
            flags=cv2.SOLVEPNP_SQPNP,
        )
        unknowns[_CAMERA] = [*rotation.ravel(), *translation.ravel()]
        board = pose_of(unknowns[_CAMERA]).inverse() @ self._board.camera_from_sheet(self._lens)
        x, y, z = board.translation
        unknowns[_BOARD] = x, y, np.arctan2(board.rotation[1, 0], board.rotation[0, 0]), z
        return unknowns

    def residual(self, unknowns: np.ndarray, face: int) -> float:
        """Return the RMS error of the marker's corners, in metres.

        The fitted joint play is left out, since the arm will have play again when it works.
        """
        corners = pose_of(unknowns[_CAMERA]).apply(self.marker_corners(unknowns[:_SHARED], face))
        return miss_of(corners, np.array(self._seen[:-1]), self._lens)


def fit_hand_eye(
    kinematics: Kinematics,
    lens: Camera,
    readings: Sequence[np.ndarray],
    markers: Sequence[Sighting],
    board: Sighting,
) -> Fit:
    """Fit a fixed camera's pose and the joint offsets, or raise ``PoorFitError``.

    ``readings`` are the joint angles at which ``markers`` were seen.
    """
    if len(markers) < MIN_POSES:
        raise PoorFitError(
            f"The marker was seen in only {len(markers)} poses, and {MIN_POSES} are needed. "
            "Its print must face up, and the camera must see the space in front of the arm."
        )
    problem = _Problem(kinematics, lens, np.array(readings), markers, board)
    # The print faces up. Which finger is above it depends on where the wrist's roll has its zero.
    guesses = [(0.0, 1), (0.0, -1), (-1.5, 1), (1.5, 1), (np.pi, -1)]
    rough = [
        (
            least_squares(
                problem.errors, problem.first_guess(roll, face), args=(face,), max_nfev=25
            ),
            face,
        )
        for roll, face in guesses
    ]
    start, face = min(rough, key=lambda fit: fit[0].cost)
    play = np.zeros(len(markers) * _ARM)
    unknowns = least_squares(
        problem.errors, [*start.x, *play], args=(face,), loss="soft_l1", x_scale="jac", max_nfev=20
    ).x
    camera = replace(
        lens,
        base_from_camera=pose_of(unknowns[_CAMERA]).inverse(),
        table_height=float(unknowns[_BOARD][-1]),
    )
    fit = Fit(camera, tuple(_offsets(unknowns).tolist()), problem.residual(unknowns, face))
    check_fit(fit, kinematics.description.joints, "Did the card slip or bend, or the camera move?")
    return fit


def check_fit(fit: Fit, joints: Sequence[str], suspicion: str) -> None:
    """Refuse a poor or implausible fit. ``suspicion`` says what may cause a large residual."""
    if not fit.residual <= MAX_RESIDUAL:
        raise PoorFitError(
            f"The fit is poor: its residual is {1000 * fit.residual:.1f} mm, and at most "
            f"{1000 * MAX_RESIDUAL:.0f} will do. {suspicion}"
        )
    for joint, offset in zip(joints, fit.joint_offsets, strict=True):
        if abs(offset) > offset_limit(joint):
            raise PoorFitError(
                f"{joint} is {np.degrees(offset):.0f} degrees off. Run lerobot-calibrate again, "
                "and move it through its whole range."
            )
    if abs(fit.camera.table_height) > MAX_TABLE_HEIGHT:
        raise PoorFitError(
            f"The table comes out {1000 * fit.camera.table_height:.0f} mm from the arm's base. "
            "Was the board printed at 100 %, and did it lie on the table?"
        )
