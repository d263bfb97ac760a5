"""``spatio data record``."""

from __future__ import annotations

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from spatio_cli.commands.arm import CALIBRATION, CalibrationFile, Name, Port, WebcamName
from spatio_cli.commands.policy import DEMONSTRATIONS
from spatio_cli.common.cameras import check_fixed
from spatio_cli.common.options import Json, Seed
from spatio_cli.common.output import report, working


def record(
    task: Annotated[
        list[str],
        typer.Option(
            help="lift, place, stack or everyday; a Meta-World task; or on the arm, the "
            "instruction. Repeatable in simulation."
        ),
    ],
    source: Annotated[str, typer.Option("--from", help="sim, metaworld or arm.")] = "sim",
    episodes: Annotated[int, typer.Option(min=1, max=100_000, help="Of each task.")] = 50,
    out: Annotated[
        Path, typer.Option(help="The data set's folder. The same one is added to.")
    ] = DEMONSTRATIONS,
    camera_period: Annotated[
        float,
        typer.Option(
            min=0, max=60, help="In simulation, seconds between new pictures. 0 is every frame."
        ),
    ] = 0.0,
    seed: Seed = 0,
    port: Port = None,
    name: Name = None,
    leader_port: Annotated[str | None, typer.Option(help="The leader arm's serial port.")] = None,
    leader_id: Annotated[str | None, typer.Option(help="The leader's LeRobot id or file.")] = None,
    webcam: WebcamName = "/dev/video0",
    calibration: CalibrationFile = None,
    as_json: Json = False,
) -> None:
    """Record demonstrations as a LeRobot data set."""
    with working(), ExitStack() as devices:
        from spatio_robot import SpatioError

        ending = ""
        if source == "arm":
            from spatio_policies.recording.teleoperation import record_on_arm
            from spatio_robot.calibration.file import load_calibration
            from spatio_robot.drivers.so101.driver import SO101Arm
            from spatio_robot.drivers.so101.leader import Leader
            from spatio_robot.drivers.webcam import Webcam

            from spatio_cli.common.prompts import TerminalTeacher

            if not (port and name and leader_port and leader_id and len(task) == 1):
                raise SpatioError("Give one --task, --port, --id, --leader-port and --leader-id.")
            if Path(port).resolve() == Path(leader_port).resolve():
                raise SpatioError(
                    "The leader's port is the follower's. Opening it would drop the arm."
                )
            known = load_calibration(calibration or CALIBRATION)
            check_fixed(known.camera, calibration or CALIBRATION, "recording")
            arm = devices.enter_context(closing(SO101Arm(port, name, known)))
            leader = Leader(leader_port, leader_id, known.joint_offsets)
            teacher = TerminalTeacher(devices.enter_context(closing(leader)).read)
            size = known.camera.width, known.camera.height
            camera = devices.enter_context(closing(Webcam.open(webcam, size)))
            count, frames, ending = record_on_arm(
                out, task[0], episodes, arm, camera, known.camera, teacher
            )
        elif source in ("sim", "metaworld") and not (port or leader_port):
            from spatio_sim.benchmarks.metaworld.demonstrations import record_metaworld
            from spatio_sim.datasets.demonstrations import record_tables

            recorder = record_tables if source == "sim" else record_metaworld
            recording = recorder(out, list(dict.fromkeys(task)), episodes, seed, camera_period)
            count, frames = len(recording.keys), recording.frames
        else:
            raise SpatioError("Record --from sim, metaworld or arm. Only the arm takes ports.")
    result = {"folder": str(out), "episodes": count, "frames": frames}
    report(result, as_json, [f"{count} episodes of {frames} frames are in {out}. {ending}".strip()])
