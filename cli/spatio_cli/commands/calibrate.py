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
    wrist: Annotated[
        bool, typer.Option("--wrist", help="The camera is fixed to the gripper.")
    ] = False,
    joints_from: Annotated[
        Path | None,
        typer.Option(
            help="With --wrist: another camera's calibration, whose joint offsets are kept."
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
    rehearse: Rehearse = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Find the camera's lens and pose, the joint offsets and the table's height."""
    with working():
        from spatio_robot import SpatioError, load_camera
        from spatio_robot.calibration.file import load_calibration, save_calibration
        from spatio_robot.calibration.sheets import write_sheets
        from spatio_robot.errors import PoorFitError, SafetyStopError

        if not (rehearse or sheets.exists()):
            write_sheets(sheets)
        if not sheets_only:
            port, name = check_target(port, name, rehearse)
            if joints_from and not wrist:
                raise SpatioError("--joints-from is for a camera on the gripper. Add --wrist.")
            if out.exists() and not (overwrite and out.is_file()):
                raise SpatioError(f"{out} exists. Name another with --out, or pass --overwrite.")
            out.parent.mkdir(parents=True, exist_ok=True)
            lens = load_camera(intrinsics) if intrinsics else None
            known = load_calibration(joints_from) if joints_from else None
            try:
                if rehearse:
                    found = _rehearse(seed, lens, wrist, known)
                else:
                    found = _calibrate(port, name, webcam, lens, wrist, known)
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


def _calibrate(port: str, name: str, webcam: str, lens: Any, wrist: bool, known: Any) -> Any:
    from spatio_robot.calibration.procedure import calibrate
    from spatio_robot.calibration.wrist_procedure import calibrate_wrist
    from spatio_robot.drivers.so101.driver import SO101Arm
    from spatio_robot.drivers.webcam import Webcam

    from spatio_cli.common.prompts import TerminalOperator

    operator = TerminalOperator()
    with (
        closing(SO101Arm(port, name, known)) as arm,
        closing(Webcam.open(webcam, lens and (lens.width, lens.height))) as camera,
    ):
        if wrist:
            return calibrate_wrist(arm, camera, operator, lens, known and known.joint_offsets)
        return calibrate(arm, camera, operator, lens)


def _rehearse(seed: int, lens: Any, wrist: bool, known: Any) -> Any:
    from spatio_sim.demo import demo_episode
    from spatio_sim.emulator import rehearsal

    layout, flaws = rehearsal.flawed(demo_episode(None, None, None, seed).layout, seed)
    if wrist:
        camera = rehearsal.flawed_wrist(seed)
        return rehearsal.rehearse_wrist_calibration(layout, flaws, camera, seed, lens, known)
    return rehearsal.rehearse_calibration(layout, flaws, seed, lens)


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
    mounted = []
    if mount := camera.mount:
        pose = mount.link_from_camera
        result["link"] = mount.link
        result["link_from_camera"] = {
            "translation": pose.translation.tolist(),
            "quaternion_xyzw": pose.quaternion_xyzw.tolist(),
        }
        place = ", ".join(f"{1000 * value:+.0f}" for value in pose.translation)
        mounted = [["mount", f"({place}) mm in the frame of {mount.link}"]]
    lens = "given" if found.lens_residual is None else f"residual {found.lens_residual:.2f} pixels"
    rows = [
        ["lens", lens],
        ["arm and camera", f"residual {1000 * found.residual:.1f} mm over {found.poses} poses"],
        *mounted,
        ["table height", f"{1000 * camera.table_height:+.1f} mm"],
        *(
            [joint, f"{math.degrees(value):+.1f} degrees"]
            for joint, value in offsets.items()
            if value
        ),
    ]
    report(result, as_json, [*table(rows), f"Written to {out}"])
