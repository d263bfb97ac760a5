"""``spatio arm``: an SO-101, or with ``--rehearse`` its emulator."""

from __future__ import annotations

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, Any

import typer

from spatio_cli.common.loading import plugged_in, rerun_opener
from spatio_cli.common.options import (
    Adapter,
    Detector,
    Device,
    Dtype,
    Json,
    Model,
    PlannerName,
    PolicyName,
    Rerun,
    RerunTo,
    Router,
    Seed,
    Table,
    Uncertainty,
)
from spatio_cli.common.output import report, say, table, working

CALIBRATION = Path("calibration.yaml")

Port = Annotated[str | None, typer.Option(help="The arm's serial port, such as /dev/ttyACM0.")]
Name = Annotated[
    str | None, typer.Option("--id", help="The id that you gave lerobot-calibrate, or its file.")
]
WebcamName = Annotated[str, typer.Option("--webcam", help="The camera's path or index.")]
CalibrationFile = Annotated[
    Path | None,
    typer.Option("--calibration", help=f"From calibrate-camera. Default: {CALIBRATION}."),
]
Rehearse = Annotated[
    bool, typer.Option("--rehearse", help="Use the emulated arm and camera, and no hardware.")
]


def check_target(port: str | None, name: str | None, rehearse: bool) -> tuple[str, str]:
    from spatio_robot import SpatioError

    if rehearse and (port or name):
        raise SpatioError("--rehearse uses no hardware. Leave out --port and --id.")
    if not (rehearse or (port and name)):
        raise SpatioError("Give the arm's --port and its LeRobot --id.")
    return port or "", name or ""


def run(
    instruction: Annotated[str, typer.Argument(help='Such as "put the red cube in the bowl".')],
    port: Port = None,
    name: Name = None,
    webcam: WebcamName = "/dev/video0",
    calibration: CalibrationFile = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Look and show the plan, and move nothing.")
    ] = False,
    allow_unfamiliar: Annotated[
        bool,
        typer.Option("--allow-unfamiliar", help="Move even if the picture's geometry is in doubt."),
    ] = False,
    rehearse: Rehearse = False,
    objects: Annotated[str | None, typer.Option(help="What is on a rehearsal's table.")] = None,
    library: Annotated[
        Path | None, typer.Option(help="A folder of OBJ, STL or MJCF objects for a rehearsal.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="Use only this split of the library.")] = None,
    place: Table = "random",
    seed: Seed = 0,
    out: Annotated[Path, typer.Option(help="The folder for the overlay.")] = Path("runs"),
    rerun: Rerun = False,
    rerun_to: RerunTo = None,
    policy: PolicyName = "skills",
    uncertainty: Uncertainty = None,
    router: Router = None,
    planner: PlannerName = None,
    adapter: Adapter = None,
    model: Model = None,
    detector: Detector = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    as_json: Json = False,
) -> None:
    """Carry out an instruction, then park the arm and release it."""
    with working(), ExitStack() as devices:
        from spatio_perception import Perceiver
        from spatio_perception.io.images import save_image
        from spatio_perception.language.text import clean_text
        from spatio_policies.runtime.hardware import carry_out
        from spatio_robot import SpatioError
        from spatio_robot.calibration.file import load_calibration
        from spatio_robot.drivers.so101.driver import SO101Arm
        from spatio_robot.drivers.webcam import Webcam
        from spatio_robot.utils.storage import unused_paths

        port, name = check_target(port, name, rehearse)
        if (library or split) and not rehearse:
            raise SpatioError("--library and --split set a simulated table. Add --rehearse.")
        clean_text(instruction)
        pilot, plugins = plugged_in(
            policy, uncertainty=uncertainty, router=router, planner=planner, adapter=adapter
        )
        open_log = rerun_opener(rerun, rerun_to)
        out.mkdir(parents=True, exist_ok=True)
        if rehearse:
            from spatio_sim.demo import demo_episode
            from spatio_sim.emulator.rehearsal import connected, flawed
            from spatio_sim.emulator.rig import Rig
            from spatio_sim.world.objects.library import open_library

            own = open_library(library, split)
            episode = demo_episode(instruction, None, objects, seed, place, own)
            layout, flaws = flawed(episode.layout, seed)
            rig = devices.enter_context(closing(Rig(layout, flaws)))
            known = load_calibration(calibration) if calibration else rig.true_calibration()
            arm, camera = devices.enter_context(connected(rig, known))
        else:
            known = load_calibration(calibration or CALIBRATION)
            arm = devices.enter_context(closing(SO101Arm(port, name, known)))
            size = known.camera.width, known.camera.height
            camera = devices.enter_context(closing(Webcam.open(webcam, size)))
        say("Loading the model ...")
        done = carry_out(
            instruction,
            Perceiver.load(pilot.choose_model(model, plugins), device, dtype, detector).plug_in(
                plugins
            ),
            arm,
            camera,
            known.camera,
            dry_run=dry_run,
            allow_unfamiliar=allow_unfamiliar,
            patience=None if rehearse else 0.0,
            on_activity=lambda activity: say(f"  {activity}"),
            pilot=pilot,
            log=devices.enter_context(open_log()),
        )
        with unused_paths(out, "arm", {"overlay": ".png"}) as files:
            save_image(overlay := files["overlay"], done.preview.draw(done.first_look))
    result: dict[str, Any] = {
        "success": done.outcome.code in ("done", "planned"),
        "outcome": done.outcome.code,
        "reason": done.outcome.reason,
        "arm": done.ending,
        "familiar": done.first_look.scene.familiar,
        "novelty": done.first_look.novelty,
        "plan": [
            {"step": step.name, "position": step.tool.tolist(), "joints": step.joints.tolist()}
            for step in done.preview.steps
        ],
        "overlay": str(overlay),
        "emulated": rehearse,
    }
    plan = [
        [step.name, *(f"{1000 * value:.0f}" for value in step.tool)] for step in done.preview.steps
    ]
    lines = table([["step", "x mm", "y mm", "z mm"], *plan]) if dry_run and plan else []
    report(result, as_json, [*lines, done.outcome.reason, done.ending, f"What it saw: {overlay}"])
    raise typer.Exit(0 if result["success"] else 1)


def park(
    port: Port = None, name: Name = None, calibration: CalibrationFile = None, as_json: Json = False
) -> None:
    """Fold the arm and release it, as after a safety stop."""
    with working():
        from spatio_robot.calibration.file import load_calibration
        from spatio_robot.drivers.so101.driver import SO101Arm
        from spatio_robot.drivers.so101.session import driving

        port, name = check_target(port, name, False)
        path = calibration or CALIBRATION
        known = load_calibration(path) if calibration or path.exists() else None
        with closing(SO101Arm(port, name, known)) as arm, driving(arm) as session:
            say("Parking ...")
    report({"success": session.parked, "arm": session.ending}, as_json, [session.ending])
    raise typer.Exit(0 if session.parked else 1)


def release(
    port: Annotated[str, typer.Option(help="The arm's serial port.")], as_json: Json = False
) -> None:
    """Take the torque off every motor at once. Support the arm, or it falls."""
    with working():
        from spatio_robot.drivers.so101.bus import ServoBus
        from spatio_robot.utils.clock import Clock

        with closing(ServoBus(port, Clock())) as bus:
            bus.release()
    report({"success": True}, as_json, ["The arm is released."])


def emulate(
    objects: Annotated[str | None, typer.Option(help="What is on the table.")] = None,
) -> None:
    """Serve an emulated arm on a pseudo-terminal, for any LeRobot program, until Ctrl+C."""
    from contextlib import suppress

    from spatio_robot import CONTROL_PERIOD
    from spatio_sim.demo import demo_episode
    from spatio_sim.emulator.rig import Rig

    layout = demo_episode(None, None, objects, 0).layout
    with closing(Rig(layout, real_time=True)) as rig, suppress(KeyboardInterrupt):
        print(f"port: {rig.line.port}\nLeRobot calibration: {rig.ranges_file}", flush=True)
        while True:
            rig.sleep_until(rig.now() + CONTROL_PERIOD / 3)
