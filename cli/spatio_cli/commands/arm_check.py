"""``spatio arm check``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from spatio_cli.common.options import Json
from spatio_cli.common.output import report, table, working


def check(
    file: Annotated[str, typer.Argument(help="An arm's YAML file, or so101, panda or ur5e.")],
    out: Annotated[Path, typer.Option(help="The folder for the picture.")] = Path("runs"),
    as_json: Json = False,
) -> None:
    """Draw an arm's collision model, and report its reach and any faults."""
    with working():
        from spatio_perception.io.images import save_image
        from spatio_policies.grasping.inspection import faults_of, reach_of
        from spatio_robot import Kinematics, load_arm
        from spatio_robot.utils.storage import unused_paths
        from spatio_sim.rendering.arm_picture import draw_arm

        arm = load_arm(file)
        kinematics = Kinematics(arm)
        reach, faults = reach_of(kinematics), faults_of(kinematics)
        if reach is None:
            faults.append(
                "It cannot point its gripper down at the table anywhere in its workspace."
            )
        out.mkdir(parents=True, exist_ok=True)
        with unused_paths(out, arm.name, {"picture": ".check.png"}) as files:
            save_image(files["picture"], draw_arm(kinematics))
    limits = kinematics.lower.tolist(), kinematics.upper.tolist(), kinematics.speeds.tolist()
    joints = [
        {"name": name, "lower": lower, "upper": upper, "speed": speed}
        for name, lower, upper, speed in zip(arm.joints, *limits, strict=True)
    ]
    result = {
        "ok": not faults,
        "faults": faults,
        "reach": reach,
        "opening": kinematics.jaw.widest,
        "joints": joints,
        "picture": str(files["picture"]),
    }
    rows = [
        [name, *(f"{x:.2f}" for x in rest)] for name, *rest in zip(arm.joints, *limits, strict=True)
    ]
    lines = [
        *table([["joint", "lower", "upper", "speed"], *rows]),
        *(
            [f"From above, it grasps {reach[0]:.2f} to {reach[1]:.2f} m from its base."]
            if reach
            else []
        ),
        f"Its fingers open {kinematics.jaw.widest * 1000:.0f} mm.",
        *(faults or ["No faults were found."]),
        f"Picture: {files['picture']}",
    ]
    report(result, as_json, lines)
    raise typer.Exit(1 if faults else 0)
