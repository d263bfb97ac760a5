"""What the stack needs to know about an arm, beyond its MJCF."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Gripper:
    """A gripper with one fixed and one moving finger. Joint values in radians, lengths in metres."""

    open: float
    closed: float
    empty_below: float  # a closed jaw that reads less than this holds nothing
    max_width: float  # the widest object that fits, with room to come down around it
    tip_length: float  # from the tool point to the fingertips


@dataclass(frozen=True)
class ArmDescription:
    """An arm whose last joint is its gripper. Joint vectors follow ``joints``, in radians.

    The ``tool`` site lies on the fixed pad's face. Its z axis points from the fingertips back to
    the wrist and its x axis at the moving finger.
    """

    name: str
    mjcf: Path
    joints: tuple[str, ...]
    home: tuple[float, ...]  # raised, out of the camera's way
    ready: tuple[float, ...]  # pointing down over the table; inverse kinematics starts here
    max_speed: float  # rad/s, each joint
    gripper: Gripper
    tool: str = "tool"


SO101 = ArmDescription(
    name="so101",
    mjcf=Path(__file__).parent / "assets" / "so101.xml",
    joints=("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"),
    home=(0.0, -1.5, 0.35, 1.45, 0.0, 0.6),
    ready=(0.0, 0.0, 0.2, 1.3, 0.0, 0.6),
    max_speed=3.0,
    gripper=Gripper(open=0.6, closed=-0.15, empty_below=-0.02, max_width=0.045, tip_length=0.009),
)
