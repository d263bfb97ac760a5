"""What the stack needs to know about an arm, beyond its MJCF."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Gripper:
    """A two-finger gripper. Its joint's values are in that joint's unit, and lengths in metres."""

    open: float
    closed: float
    empty_below: float  # a closed jaw that reads less than this holds nothing
    max_width: float  # the widest object that fits, with room to come down around it
    tip_length: float  # from the tool point to the fingertips
    centred: bool = False  # both fingers move, and the tool point lies between them
    force: float = 20.0  # newtons with which each finger presses, where that can be set


@dataclass(frozen=True)
class Workspace:
    """The box that the tool stays in, and the table that all links stay above. Base frame, metres."""

    lower: tuple[float, float]
    upper: tuple[float, float]
    ceiling: float
    table_height: float = 0.0

    def excess(self, point: np.ndarray) -> np.ndarray:
        """Return how far a point lies past each of the five faces. Inside, all are negative."""
        (x, y, z), (left, near), (right, far) = point, self.lower, self.upper
        return np.array([left - x, near - y, x - right, y - far, z - self.ceiling])


@dataclass(frozen=True)
class ArmDescription:
    """An arm whose last joint is its gripper. Joint vectors follow ``joints``, in radians.

    ``mjcf`` is the text of its model, with a site named "tool" on the fixed pad's face. That
    site's z axis points from the fingertips back to the wrist, and its x axis at the moving finger.
    """

    name: str
    mjcf: str = field(repr=False)
    joints: tuple[str, ...]
    home: tuple[float, ...]  # raised, out of the camera's way
    ready: tuple[float, ...]  # pointing down over the table; inverse kinematics starts here
    max_speed: float  # rad/s, each joint
    gripper: Gripper
    workspace: Workspace
    max_acceleration: float = 30.0  # rad/s^2, each joint
    rest: tuple[float, ...] | None = None  # folded, so that it stays put without torque
    limits: tuple[tuple[float, float], ...] | None = None  # one arm's own, within the model's
    speeds: tuple[float, ...] | None = None  # each joint's own top speed, within ``max_speed``
    accelerations: tuple[float, ...] | None = None  # likewise
    payload: float | None = None  # the most kilograms that it may lift
