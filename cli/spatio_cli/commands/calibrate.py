"""``spatio arm calibrate-camera``."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from spatio_cli.commands.arm import CALIBRATION, Name, Port, Rehearse, WebcamName, check_target
from spatio_cli.common.options import Json, Seed
from spatio_cli.common.output import report, table, working


def calibrate_camera(
    port: Port = None,
    name: Name = None,
    webcam: WebcamName = "/dev/video0",
    out: Annotated[Path, typer.Option(help="The calibration file to write.")] = CALIBRATION,
    sheets: Annotated[Path, typer.Option(help="The PDF to print.")] = Path(
        "calibration-sheets.pdf"
    ),
    sheets_only: Annotated[
        bool, typer.Option("--sheets-only", help="Write the PDF, and stop.")
    ] = False,
    intrinsics: Annotated[
        Path | None, typer.Option(help="A camera_info YAML, to skip finding the intrinsics.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
    rehearse: Rehearse = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Find the camera's lens and pose, the joint offsets and the table's height."""
    with working():
        from spatio_robot import SpatioError, load_camera
        from spatio_robot.calibration.file import save_calibration
        from spatio_robot.calibration.sheets import write_sheets
        from spatio_robot.errors import PoorFitError, SafetyStopError

        if not (rehearse or sheets.exists()):
            write_sheets(sheets)
        if not sheets_only:
            port, name = check_target(port, name, rehearse)
            if out.exists() and not (overwrite and out.is_file()):
                raise SpatioError(f"{out} exists. Name another with --out, or pass --overwrite.")
            out.parent.mkdir(parents=True, exist_ok=True)
            lens = load_camera(intrinsics) if intrinsics else None
            try:
                found = _rehearse(seed, lens) if rehearse else _calibrate(port, name, webcam, lens)
            except (PoorFitError, SafetyStopError) as error:
                found, refusal = None, str(error)
            else:
                save_calibration(out, found.calibration)
    if sheets_only:
        report({"sheets": str(sheets)}, as_json, [f"Print {sheets} at 100 %."])
    elif found is None:
        report({"success": False, "reason": refusal}, as_json, [refusal, "Nothing was written."])
        raise typer.Exit(1)
    else:
        _report_calibration(found, out, as_json)


def _calibrate(port: str, name: str, webcam: str, lens: Any) -> Any:
    from spatio_robot.calibration.procedure import calibrate
    from spatio_robot.drivers.so101.driver import SO101Arm
    from spatio_robot.drivers.webcam import Webcam

    from spatio_cli.common.prompts import TerminalOperator

    operator = TerminalOperator()
    with (
        closing(SO101Arm(port, name)) as arm,
        closing(Webcam.open(webcam, lens and (lens.width, lens.height))) as camera,
    ):
        return calibrate(arm, camera, operator, lens)


def _rehearse(seed: int, lens: Any) -> Any:
    from spatio_sim.demo import demo_episode
    from spatio_sim.emulator.rehearsal import flawed, rehearse_calibration

    return rehearse_calibration(
        *flawed(demo_episode(None, None, None, seed).layout, seed), seed, lens
    )


def _report_calibration(found: Any, out: Path, as_json: bool) -> None:
    import math

    from spatio_robot import SO101

    camera = found.calibration.camera
    offsets = dict(zip(SO101.joints, found.calibration.joint_offsets, strict=True))
    result = {
        "success": True,
        "calibration": str(out),
        "residual": found.residual,
        "lens_residual_pixels": found.lens_residual,
        "poses": found.poses,
        "joint_offsets": offsets,
        "table_height": camera.table_height,
    }
    lens = "given" if found.lens_residual is None else f"residual {found.lens_residual:.2f} pixels"
    rows = [
        ["lens", lens],
        ["arm and camera", f"residual {1000 * found.residual:.1f} mm over {found.poses} poses"],
        ["table height", f"{1000 * camera.table_height:+.1f} mm"],
        *(
            [joint, f"{math.degrees(value):+.1f} degrees"]
            for joint, value in offsets.items()
            if value
        ),
    ]
    report(result, as_json, [*table(rows), f"Written to {out}"])
