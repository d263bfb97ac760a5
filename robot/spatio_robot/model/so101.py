"""The description of the SO-101, which needs no other package."""

from pathlib import Path

from spatio_robot.model.description import ArmDescription, Gripper, Workspace

SO101 = ArmDescription(
    name="so101",
    mjcf=(Path(__file__).parent / "arms" / "so101.xml").read_text(encoding="utf-8"),
    joints=("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"),
    home=(0.0, -1.5, 0.35, 1.45, 0.0, 0.6),
    ready=(0.0, 0.0, 0.2, 1.3, 0.0, 0.6),
    max_speed=3.0,
    # The jaw swings. Past 7 cm its tip has risen too far to oppose the fixed finger.
    gripper=Gripper(open=1.1, closed=-0.15, empty_below=-0.09, max_width=0.07, tip_length=0.009),
    workspace=Workspace(lower=(-0.15, -0.45), upper=(0.48, 0.45), ceiling=0.5),
    rest=(0.0, -1.7, 1.5, 1.25, 0.0, 0.0),
    payload=0.25,
)
