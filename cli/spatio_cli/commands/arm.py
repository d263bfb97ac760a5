"""``spatio arm``: an SO-101, or with ``--rehearse`` its emulator."""

from __future__ import annotations

from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spatio_cli.common.loading import open_console, parser_of, plugged_in, rerun_opener
from spatio_cli.common.options import (
    PROMPT,
    Adapter,
    Detector,
    Device,
    Dtype,
    Interactive,
    Json,
    Model,
    ParserName,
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

if TYPE_CHECKING:
    from spatio_policies.runtime.hardware import Report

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
    instruction: Annotated[
        str | None, typer.Argument(help='Such as "put the red cube in the bowl".')
    ] = None,
    interactive: Interactive = False,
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
    parser: ParserName = None,
    model: Model = None,
    detector: Detector = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    as_json: Json = False,
) -> None:
    """Carry out an instruction, then park the arm and release it."""
    with working(), ExitStack() as devices:
        from spatio_perception import Perceiver
        from spatio_perception.language.text import clean_instruction
        from spatio_policies.runtime.hardware import ArmRun
        from spatio_robot import SpatioError
        from spatio_robot.calibration.file import load_calibration
        from spatio_robot.drivers.so101.driver import SO101Arm
        from spatio_robot.drivers.webcam import Webcam

        port, name = check_target(port, name, rehearse)
        if (library or split) and not rehearse:
            raise SpatioError("--library and --split set a simulated table. Add --rehearse.")
        if instruction is not None:
            clean_instruction(instruction)
        elif not interactive:
            raise SpatioError("Give an instruction, or --interactive.")
        reader, patience = parser_of(parser), None if rehearse else 0.0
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
        perceiver = Perceiver.load(pilot.choose_model(model, plugins), device, dtype, detector)
        console = open_console(interactive, patience)
        driven = ArmRun(
            perceiver.plug_in(plugins).use_parser(reader),
            arm,
            camera,
            known.camera,
            dry_run=dry_run,
            allow_unfamiliar=allow_unfamiliar,
            patience=patience,
            on_activity=lambda activity: say(f"  {activity}"),
            pilot=pilot,
            log=devices.enter_context(open_log()),
            console=console,
            asks=interactive,
        )
        devices.enter_context(driven)
        reports = [driven.follow(instruction)] if instruction else []
        if interactive and console:
            say("\n".join([*(done.outcome.reason for done in reports), PROMPT]))
            wait = None if rehearse else driven.wait
            with suppress(KeyboardInterrupt):
                while driven.can_go_on and (line := console.next_instruction(wait)):
                    reports.append(driven.follow(line))
                    say(reports[-1].outcome.reason)
        reports[-1:] = [driven.finish(done) for done in reports[-1:]]
        results = [_result(done, out, rehearse) for done in reports]
    success = all(result["success"] for result in results)
    ending = reports[-1].ending if reports else "The arm was not moved."
    if interactive:
        report({"success": success, "arm": ending, "instructions": results}, as_json, [ending])
    else:
        steps = reports[0].preview.steps if dry_run else []
        plan = [[step.name, *(f"{1000 * value:.0f}" for value in step.tool)] for step in steps]
        lines = table([["step", "x mm", "y mm", "z mm"], *plan]) if plan else []
        lines += [results[0]["reason"], ending, f"What it saw: {results[0]['overlay']}"]
        report(results[0], as_json, lines)
    raise typer.Exit(0 if success else 1)


def _result(done: Report, out: Path, emulated: bool) -> dict[str, Any]:
    """Save the overlay, and return the report as JSON values."""
    from spatio_perception.io.images import save_image
    from spatio_robot.utils.storage import unused_paths

    with unused_paths(out, "arm", {"overlay": ".png"}) as files:
        save_image(files["overlay"], done.preview.draw(done.first_look))
    return {
        "success": done.outcome.code in ("done", "planned"),
        "outcome": done.outcome.code,
        "reason": done.outcome.reason,
        "steps_done": list(done.outcome.steps_done),
        "arm": done.ending,
        "familiar": done.first_look.scene.familiar,
        "novelty": done.first_look.novelty,
        "plan": [
            {"step": step.name, "position": step.tool.tolist(), "joints": step.joints.tolist()}
            for step in done.preview.steps
        ],
        "overlay": str(files["overlay"]),
        "emulated": emulated,
    }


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
