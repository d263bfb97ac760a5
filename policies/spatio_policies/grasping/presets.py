"""The stored ways to grasp, among which a skill router or a recovery rule chooses."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

ROOMY = 0.008  # metres between the fixed pad and the object, on the way down
SNUG = 0.004


@dataclass(frozen=True)
class GraspPreset:
    name: str
    description: str
    clearance: float = ROOMY
    heading: float | None = None  # of the jaw, from the line to the base. None is the roomiest.
    rise: float = 0.0  # metres above the usual grip

    def opening(self, width: float, max_width: float) -> float:
        """Return roughly how far the jaw opens for this width, as a share of its travel."""
        return min(1.0, (width + 2 * self.clearance) / (max_width + 2 * ROOMY))


_FITS = {"wide": (ROOMY, "with the jaw wide open"), "snug": (SNUG, "with the jaw barely open")}
_HEADINGS = {
    "roomy": (None, "where there is most room"),
    "radial": (0.0, "by its near and far sides"),
    "across": (math.pi / 2, "by its left and right sides"),
}
_HEIGHTS = {"low": (0.0, "low down"), "high": (0.007, "near its top")}
PRESETS = {
    name: GraspPreset(
        name,
        f"grasp it {_HEIGHTS[height][1]}, {_HEADINGS[heading][1]}, {_FITS[fit][1]}",
        _FITS[fit][0],
        _HEADINGS[heading][0],
        _HEIGHTS[height][0],
    )
    for fit, heading, height in itertools.product(_FITS, _HEADINGS, _HEIGHTS)
    if (name := f"{fit}-{heading}-{height}")
}
STANDARD = PRESETS["wide-roomy-low"]
