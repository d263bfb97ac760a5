"""``spatio arm``: an SO-101, or with ``--rehearse`` its emulator."""

from __future__ import annotations

from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spatio_cli.common.cameras import check_webcams
from spatio_cli.common.groups import ArmPluginOptions, DetectorOptions, LibraryOptions, RerunOptions
from spatio_cli.common.loading import open_console, parser_of, plugged_in, rerun_opener
from spatio_cli.common.options import (
    PROMPT,
    Interactive,
    Json,
    ParserName,
    PolicyName,
    Seed,
    Table,
)
from spatio_cli.common.output import module_lines, report, say, table, working

if TYPE_CHECKING:
    from spatio_policies.runtime.hardware import Report

CALIBRATION, WEBCAM = Path("calibration.yaml"), "/dev/video0"

Port = Annotated[str | None, typer.Option(help="The arm's serial port, such as /dev/ttyACM0.")]
Name = Annotated[
    str | None, typer.Option("--id", help="The id that you gave lerobot-calibrate, or its file.")
]
WebcamName = Annotated[str, typer.Option("--webcam", help="The camera's path or index.")]
CalibrationFile = Annotated[
    Path | None,
    typer.Option("--calibration", help=f"From calibrate-camera. Default: {CALIBRATION}."),
]
WebcamNames = Annotated[
    list[str] | None,
    typer.Option("--webcam", help=f"A camera's path or index. Repeatable. Default: {WEBCAM}."),
]
CalibrationFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--calibration",
        help=f"From calibrate-camera: one for each camera, in order. Default: {CALIBRATION}.",
    ),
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
    webcams: WebcamNames = None,
    calibrations: CalibrationFiles = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Look and show the plan, and move nothing.")
    ] = False,
    allow_unfamiliar: Annotated[
        bool,
        typer.Option("--allow-unfamiliar", help="Move even if the picture's geometry is in doubt."),
    ] = False,
    rehearse: Rehearse = False,
    objects: Annotated[str | None, typer.Option(help="What is on a rehearsal's table.")] = None,
    place: Table = "random",
    seed: Seed = 0,
    out: Annotated[Path, typer.Option(help="The folder for the overlay.")] = Path("runs"),
    policy: PolicyName = "skills",
    parser: ParserName = None,
    *,
    modules: ArmPluginOptions,
    library: LibraryOptions,
    rerun: RerunOptions,
    models: DetectorOptions,
    as_json: Json = False,
) -> None:
    """Carry out an instruction, then park the arm and release it."""
    with working(), ExitStack() as devices:
        from spatio_perception.language.text import clean_instruction
        from spatio_policies.runtime.hardware import ArmRun
        from spatio_robot import SpatioError
        from spatio_robot.calibration.cameras import for_the_arm, load_calibrations
        from spatio_robot.drivers.so101.driver import SO101Arm
        from spatio_robot.drivers.webcam import Webcam

        port, name = check_target(port, name, rehearse)
        if (library.library or library.split) and not rehearse:
            raise SpatioError("--library and --split set a simulated table. Add --rehearse.")
        if instruction is not None:
            clean_instruction(instruction)
        elif not interactive:
            raise SpatioError("Give an instruction, or --interactive.")
        webcams, files = webcams or [WEBCAM], calibrations or ([] if rehearse else [CALIBRATION])
        check_webcams(None if rehearse else webcams, files)
        known = load_calibrations(files)
        reader, patience = parser_of(parser), None if rehearse else 0.0
        pilot, plugins = plugged_in(policy, **asdict(modules))
        open_log = rerun_opener(rerun)
        out.mkdir(parents=True, exist_ok=True)
        if rehearse:
            from spatio_sim.demo import demo_episode
            from spatio_sim.emulator.rehearsal import connected_to_all, flawed, flawed_wrist
            from spatio_sim.emulator.rig import Rig

            own = library.open()
            episode = demo_episode(instruction, None, objects, seed, place, own)
            layout, flaws = flawed(episode.layout, seed)
            wrist = flawed_wrist(seed) if any(one.camera.mount for one in known) else None
            rig = devices.enter_context(closing(Rig(layout, flaws, wrist=wrist)))
            known = known or [rig.true_calibration()]
            arm, opened = devices.enter_context(connected_to_all(rig, known))
        else:
            cameras = [one.camera for one in known]
            arm = SO101Arm(port, name, for_the_arm(known), cameras=cameras)
            devices.enter_context(closing(arm))
            opened = [
                (devices.enter_context(closing(Webcam.open(one, (lens.width, lens.height)))), lens)
                for one, lens in zip(webcams, cameras, strict=True)
            ]
        first, *others = opened
        say("Loading the model ...")
        perceiver = models.load(pilot.choose_model(models.model, plugins))
        console = open_console(interactive, patience)
        driven = ArmRun(
            perceiver.plug_in(plugins).use_parser(reader),
            arm,
            *first,
            dry_run=dry_run,
            allow_unfamiliar=allow_unfamiliar,
            patience=patience,
            on_activity=lambda activity: say(f"  {activity}"),
            pilot=pilot,
            log=devices.enter_context(open_log()),
            console=console,
            asks=interactive,
            more_cameras=others,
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
        lines += module_lines(results[0]["modules"])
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
        "modules": dict(done.preview.notes),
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
    port: Port = None,
    name: Name = None,
    calibrations: CalibrationFiles = None,
    as_json: Json = False,
) -> None:
    """Fold the arm and release it, as after a safety stop."""
    with working():
        from spatio_robot.calibration.cameras import for_the_arm, load_calibrations
        from spatio_robot.drivers.so101.driver import SO101Arm
        from spatio_robot.drivers.so101.session import driving

        port, name = check_target(port, name, False)
        files = calibrations or [CALIBRATION] * CALIBRATION.exists()
        check_webcams(None, files)
        known = load_calibrations(files)
        cameras = [one.camera for one in known]
        arm = SO101Arm(port, name, for_the_arm(known) if known else None, cameras=cameras)
        with closing(arm), driving(arm) as session:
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
