"""The two printed sheets: what is on them, and finding them in a picture.

A sheet's frame has its origin at the pattern's centre, x to the right, y up the page, and z out
of the printed face. Lengths are in metres.
"""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from spatio_robot.geometry.camera import Camera
from spatio_robot.geometry.frames import Pose
from spatio_robot.utils.storage import atomic_path

PIXELS_PER_METRE = 10_000
_SQUARES, _SQUARE = (7, 5), 0.035
_MARKER, _MARKER_ID = 0.06, 49
MARGIN = 0.01  # of white round a pattern
TAB = 0.025  # the blank end of the card, below the marker's margin
# From the marker's centre down the card to the middle of the gripper's pads.
GRIP_DISTANCE = _MARKER / 2 + MARGIN + TAB / 2
# The board's corner above the first word of its sentence.
TOUCHED_CORNER = (-_SQUARES[0] * _SQUARE / 2, -_SQUARES[1] * _SQUARE / 2, 0.0)

_DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
_BOARD = cv2.aruco.CharucoBoard(_SQUARES, _SQUARE, 0.75 * _SQUARE, _DICTIONARY)
MIN_CORNERS = 10
_WORKING_WIDTH = 1100
_PAGE = (0.27, 0.21)  # fits both A4 and US Letter


class Sighting(NamedTuple):
    points: np.ndarray  # (N, 3) in the sheet's frame
    pixels: np.ndarray  # (N, 2) in the picture as it was taken

    def camera_from_sheet(self, camera: Camera) -> Pose:
        _, rotation, translation = cv2.solvePnP(
            self.points,
            camera.undistort_pixels(self.pixels),
            camera.matrix,
            None,
            flags=cv2.SOLVEPNP_IPPE,
        )
        return Pose(cv2.Rodrigues(rotation)[0], translation)


def _pixels(metres: float) -> int:
    return round(metres * PIXELS_PER_METRE)


def board_image() -> np.ndarray:
    """Return the ChArUco board with its margin, as a uint8 grey image."""
    size = _pixels(_SQUARES[0] * _SQUARE), _pixels(_SQUARES[1] * _SQUARE)
    return np.pad(_BOARD.generateImage(size), _pixels(MARGIN), constant_values=255)


def marker_image() -> np.ndarray:
    """Return an image of the card's marker with its margin, without the tab."""
    marker = cv2.aruco.generateImageMarker(_DICTIONARY, _MARKER_ID, _pixels(_MARKER))
    return np.pad(marker, _pixels(MARGIN), constant_values=255)


def _prepared(image: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the image in grey, enlarged and at full contrast, and the zoom factor.

    The detector needs a few pixels for each bit of a marker.
    """
    zoom = max(1, round(_WORKING_WIDTH / image.shape[1]))
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    return cv2.normalize(grey, grey, 0, 255, cv2.NORM_MINMAX), zoom


def _settings() -> cv2.aruco.DetectorParameters:
    settings = cv2.aruco.DetectorParameters()
    settings.adaptiveThreshWinSizeMin, settings.adaptiveThreshWinSizeMax = 11, 41
    settings.adaptiveThreshWinSizeStep = 15
    settings.perspectiveRemovePixelPerCell, settings.perspectiveRemoveIgnoredMarginPerCell = 8, 0.25
    return settings


def _refined(grey: np.ndarray, corners: np.ndarray, zoom: int) -> np.ndarray:
    """Refine corners to sub-pixel accuracy, and return them in the original picture's pixels.

    The corners that the detectors give differ between releases of OpenCV.
    """
    stop = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_COUNT, 30, 0.01)
    exact = cv2.cornerSubPix(grey, corners.reshape(-1, 1, 2), (5, 5), (-1, -1), stop)
    return (exact.reshape(-1, 2).astype(float) + 0.5) / zoom - 0.5


def find_board(image: np.ndarray) -> Sighting | None:
    grey, zoom = _prepared(image)
    lenient = cv2.aruco.CharucoParameters()
    lenient.minMarkers, lenient.tryRefineMarkers = 1, True
    corners, ids, _, _ = cv2.aruco.CharucoDetector(_BOARD, lenient, _settings()).detectBoard(grey)
    if ids is None or len(ids) < MIN_CORNERS or _BOARD.checkCharucoCornersCollinear(ids):
        return None
    centre = np.array([*_SQUARES, 0]) * _SQUARE / 2
    points = (np.array(_BOARD.getChessboardCorners())[ids.ravel().astype(int)] - centre) * [
        1,
        -1,
        1,
    ]
    return Sighting(points, _refined(grey, corners, zoom))


def find_marker(image: np.ndarray) -> Sighting | None:
    grey, zoom = _prepared(image)
    corners, ids, _ = cv2.aruco.ArucoDetector(_DICTIONARY, _settings()).detectMarkers(grey)
    found = [] if ids is None else np.flatnonzero(ids.ravel() == _MARKER_ID).tolist()
    if len(found) != 1:
        return None
    points = _MARKER / 2 * np.array([[-1.0, 1, 0], [1, 1, 0], [1, -1, 0], [-1, -1, 0]])
    return Sighting(points, _refined(grey, corners[found[0]], zoom))


def write_sheets(path: Path) -> None:
    """Write the board and the marker card as a two-page PDF, to print at 100 %."""
    board, card = (Image.new("L", (_pixels(_PAGE[0]), _pixels(_PAGE[1])), 255) for _ in range(2))
    font = ImageFont.load_default(32)
    board.paste(Image.fromarray(board_image()), (25, 0))
    ImageDraw.Draw(board).text(
        (150, 1980),
        f"Print at 100 %, and glue to something flat. The {_SQUARES[0]} squares of a row must "
        f"measure {1000 * _SQUARES[0] * _SQUARE:.0f} mm.",
        font=font,
    )
    marker, draw = Image.fromarray(marker_image()), ImageDraw.Draw(card)
    card.paste(marker, (300, 300))
    middle, grip = 300 + marker.width // 2, 300 + marker.height // 2 + _pixels(GRIP_DISTANCE)
    draw.rectangle([300, 300, 300 + marker.width, 300 + marker.height + _pixels(TAB)], outline=170)
    draw.rectangle([middle - 60, grip - 100, middle + 60, grip + 100], outline=170, width=3)
    draw.text((middle + 80, grip), "pads here", fill=120, font=font, anchor="lm")
    draw.text(
        (300, 1500),
        f"Glue to stiff card, and cut along the line. The marker must measure {1000 * _MARKER:.0f} mm.",
        font=font,
    )
    with atomic_path(path) as scratch:
        # One bit a pixel is stored without loss. Grey pages would become JPEG.
        pages = [page.point(lambda grey: 255 * (grey > 200)).convert("1") for page in (board, card)]
        pages[0].save(
            scratch,
            "PDF",
            resolution=PIXELS_PER_METRE * 0.0254,
            save_all=True,
            append_images=pages[1:],
        )
