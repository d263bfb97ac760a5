"""How wide a gripper is open at each value of its joint, measured on its own shapes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spatio_robot.model.description import Gripper

_STEPS = 17
_PAD = 0.02  # metres of a finger, from its tip, that grip
_SPARE = 0.016  # metres by which a gripper with no shapes is taken to open past its ``max_width``


@dataclass(frozen=True, eq=False)
class Jaw:
    values: np.ndarray  # of the gripper's joint, from closed to open
    gaps: np.ndarray  # metres between the fingertips at each
    tips: np.ndarray  # metres that the shorter finger reaches past the tool point at each
    reach: float  # the most metres that any finger ever reaches past the tool point
    widest: float  # the open gap that its shapes show. If that is too narrow, ``gaps`` are assumed.

    @classmethod
    def measure(cls, gripper: Gripper, fingers: Callable[[float], list[np.ndarray]]) -> Jaw:
        """Measure the jaw from the fingers' shapes, at joint values from closed to open.

        ``fingers`` gives each moving shape's (N, 3) points in the tool frame, for a joint value.
        """
        values = np.linspace(gripper.closed, gripper.open, _STEPS)
        poses = [fingers(value) for value in values]
        signs = np.sign([shape[:, 0].mean() for shape in poses[-1]])
        sides = (1, -1) if gripper.centred else (1,)
        gaps, tips = np.zeros(_STEPS), np.full(_STEPS, gripper.tip_length)
        for step, shapes in enumerate(poses):
            for side in set(sides) & set(signs):
                points = np.vstack([shapes[row] for row in np.flatnonzero(signs == side)])
                tip = points[:, 2].min()
                gaps[step] += (side * points[points[:, 2] < tip + _PAD, 0]).min()
                tips[step] = min(tips[step], -tip)
        reach = max(gripper.tip_length, *(-shape[:, 2].min() for one in poses for shape in one))
        if (widest := float(gaps[-1])) < gripper.max_width:
            gaps = np.linspace(0, gripper.max_width + _SPARE, _STEPS)
            tips[:] = gripper.tip_length
        return cls(values, np.maximum.accumulate(gaps), tips, float(reach), widest)

    def value_for(self, gap: float) -> float:
        """Return the joint value that opens the fingers ``gap`` metres, or as near as possible."""
        return float(np.interp(gap, self.gaps, self.values))

    def gap_at(self, value: float) -> float:
        order = np.argsort(self.values)
        return float(np.interp(value, self.values[order], self.gaps[order]))

    def tip_at(self, gap: float) -> float:
        """Return how far both fingers reach past the tool point when they are this far apart."""
        return float(np.interp(gap, self.gaps, self.tips))
