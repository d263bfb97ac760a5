"""The gate: whether a picture's geometry can be trusted.

Each check is a ratio that passes up to 1, with the sentence that says what is wrong past that.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from spatio_perception.geometry.plane import Plane

NO_TABLE = "The picture shows no table."
_SIDE = 448  # pixels, at which light and focus are judged
_DARKEST = 100.0  # the grey level that the brightest hundredth must reach
_SOFTEST = 0.33  # the share of the strongest edges' slope that a slight blur must take away
_MOST_SPREAD = np.radians(4.3)
_LEAST_TABLE = 0.04  # of the picture
# The most that the table may be tilted from its calibration, and the log of its most offset.
_BY_EYE, _BY_SENSOR = (np.radians(8.5), np.log(2.0)), (np.radians(4), np.log(1.06))


class Check(NamedTuple):
    ratio: float
    doubt: str


def check_picture(image: np.ndarray) -> list[Check]:
    scale = min(1.0, _SIDE / max(image.shape[:2]))
    size = max(3, round(image.shape[1] * scale)), max(3, round(image.shape[0] * scale))
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    sharp, soft = (
        np.percentile(_slopes(cv2.GaussianBlur(small, (0, 0), blur)), 99.7) for blur in (0.5, 2)
    )
    return [
        Check(
            _DARKEST / max(float(np.percentile(_brightest(small), 99)), 1),
            "The picture is too dark.",
        ),
        Check(_SOFTEST / max(1 - soft / max(sharp, 1e-6), 0.01), "The picture is blurred."),
    ]


def _slopes(image: np.ndarray) -> np.ndarray:
    across, down = (cv2.Sobel(image, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    return _brightest(cv2.magnitude(across, down))


def _brightest(image: np.ndarray) -> np.ndarray:
    # ``max(2)`` is twenty times slower over so short an axis.
    return np.maximum.reduce(cv2.split(image))


def check_table(share: float) -> Check:
    return Check(_LEAST_TABLE / max(share, 1e-3), NO_TABLE)


def check_perspective(ups: np.ndarray, plane: Plane) -> Check:
    """Check that the image patches agree on the table's normal.

    ``ups`` is the (N, 3) normals that they predict, which disagree if there is no table.
    """
    spread = np.arccos((ups @ plane.up).clip(-1, 1)).mean()
    return Check(spread / _MOST_SPREAD, "The picture does not seem to be of things on a table.")


def check_count(objects: int, most: int) -> Check:
    return Check(
        2.0 * (objects > most), f"It shows over {most} objects, and the rest are left out."
    )


def check_calibration(calibrated: Plane, seen: Plane, by_sensor: bool) -> list[Check]:
    """Check the table's tilt and distance against its calibration.

    ``seen`` is the table as the picture shows it, or as a depth sensor measures it.
    """
    tilt, offset = calibrated.tilt_from(seen), abs(np.log(seen.distance / calibrated.distance))
    most_tilt, most_offset = _BY_SENSOR if by_sensor else _BY_EYE
    moved = "Has the camera moved?"
    return [
        Check(
            tilt / most_tilt,
            f"The table seems tilted by {np.degrees(tilt):.0f} degrees from its calibration. {moved}",
        ),
        Check(
            offset / most_offset,
            f"The table seems to lie {seen.distance:.2f} m below the camera, and its calibration "
            f"says {calibrated.distance:.2f} m. {moved}",
        ),
    ]
