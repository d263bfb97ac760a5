"""What the stack needs to know about an arm, beyond its MJCF."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Gripper:
    """A two-finger gripper. Its joint's values are in that joint's unit, and lengths in metres."""

    open: float
    closed: float
    empty_below: float  # a closed jaw that reads less than this holds nothing
    max_width: float  # the widest object that fits, with room to come down around it
    tip_length: float  # from the tool point to the fingertips
    centred: bool = False  # both fingers move, and the tool point lies between them


@dataclass(frozen=True)
class Workspace:
    """The box that the tool stays in, and the table that all links stay above. Base frame, metres."""

    lower: tuple[float, float]
    upper: tuple[float, float]
    ceiling: float
    table_height: float = 0.0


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


SO101 = ArmDescription(
    name="so101",
    mjcf=(Path(__file__).parent / "assets" / "so101.xml").read_text(encoding="utf-8"),
    joints=("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"),
    home=(0.0, -1.5, 0.35, 1.45, 0.0, 0.6),
    ready=(0.0, 0.0, 0.2, 1.3, 0.0, 0.6),
    max_speed=3.0,
    gripper=Gripper(open=0.6, closed=-0.15, empty_below=-0.02, max_width=0.045, tip_length=0.009),
    workspace=Workspace(lower=(-0.15, -0.45), upper=(0.48, 0.45), ceiling=0.5),
    rest=(0.0, -1.7, 1.5, 1.25, 0.0, 0.0),
)
