"""``spatio demo``."""

from __future__ import annotations

from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from spatio_cli.common.loading import open_console, parser_of, plugged_in, rerun_opener
from spatio_cli.common.options import (
    PROMPT,
    TASKS,
    Adapter,
    ArmName,
    Cameras,
    Detector,
    Device,
    Dtype,
    Hard,
    Interactive,
    Json,
    LibraryFolder,
    Model,
    ParserName,
    PlannerName,
    PolicyName,
    Rerun,
    RerunTo,
    Router,
    Seed,
    Sensor,
    Split,
    Table,
    Uncertainty,
    table_of,
)
from spatio_cli.common.output import report, say, working


def demo(
    instruction: Annotated[
        str | None, typer.Argument(help='Default: "put the banana in the bowl".')
    ] = None,
    interactive: Interactive = False,
    task: Annotated[str | None, typer.Option(help=f"Run an episode of {TASKS}.")] = None,
    objects: Annotated[
        str | None, typer.Option(help='What is on the table, such as "banana,red cube,bowl".')
    ] = None,
    library: LibraryFolder = None,
    split: Split = None,
    arm: ArmName = "so101",
    sensor: Sensor = "rgb",
    cameras: Cameras = "fixed",
    place: Table = "random",
    seed: Seed = 0,
    out: Annotated[Path, typer.Option(help="The folder for the video.")] = Path("runs"),
    viewer: Annotated[
        bool, typer.Option("--viewer", help="Also watch it live in a window.")
    ] = False,
    rerun: Rerun = False,
    rerun_to: RerunTo = None,
    policy: PolicyName = "skills",
    hard: Hard = False,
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
    """Have a simulated arm carry out an instruction, and film it."""
    with working(), ExitStack() as held:
        from spatio_perception import Perceiver
        from spatio_perception.checkpoint import locate, read_config
        from spatio_perception.model.config import OpenConfig
        from spatio_robot import load_arm
        from spatio_sim.demo import EVERYDAY_INSTRUCTION, EVERYDAY_OBJECTS, Demo, demo_episode
        from spatio_sim.rendering.opengl import choose_backend
        from spatio_sim.rendering.viewer import check_display
        from spatio_sim.scene_sources import check_cameras, check_sensor
        from spatio_sim.world.arms import kinematics_of
        from spatio_sim.world.objects.library import open_library

        check_sensor(sensor)
        reader, typed = parser_of(parser), instruction
        own = open_library(library, split)
        pilot, plugins = plugged_in(
            policy, uncertainty=uncertainty, router=router, planner=planner, adapter=adapter
        )
        check_cameras(cameras, pilot.head is None)
        model = pilot.choose_model(model, plugins)
        is_open = isinstance(read_config(locate(model)), OpenConfig)
        if is_open and place == "random" and (instruction, task, objects, own) == (None,) * 4:
            instruction, objects = EVERYDAY_INSTRUCTION, EVERYDAY_OBJECTS
        episode = demo_episode(
            instruction, task, objects, seed, table_of(place, hard), own, load_arm(arm)
        )
        pilot.check_arm(kinematics_of(episode.layout.arm))
        if viewer:
            check_display()
        open_log = rerun_opener(rerun, rerun_to, episode.layout.arm)
        choose_backend()
        out.mkdir(parents=True, exist_ok=True)
        say("Loading the model (the first run downloads 2.8 GB) ...")
        perceiver = Perceiver.load(model, device, dtype, detector).plug_in(plugins)
        log, console = held.enter_context(open_log()), open_console(interactive, None)
        table = Demo(
            episode.layout, perceiver.use_parser(reader), viewer, pilot, log, sensor, say, cameras
        )
        held.enter_context(closing(table))
        results = []
        if typed or task or not interactive:
            say("Running the arm, and filming it ...")
            results.append(
                table.follow(episode.instruction, out, episode.task, console, interactive)
            )
        if interactive and console:
            say(f"On the table: {', '.join(item.name for item in episode.layout.items)}")
            say("\n".join([*(_lines(results[0])[1:] if results else ()), PROMPT]))
            with suppress(KeyboardInterrupt):
                while line := console.next_instruction():
                    results.append(table.follow(line, out, None, console, asks=True))
                    say("\n".join(_lines(results[-1])[2:]))
    success = all(result["success"] for result in results)
    if interactive:
        done = sum(result["success"] for result in results)
        lines = [f"{done} of {len(results)} instruction(s) were carried out."]
        report({"success": success, "instructions": results}, as_json, lines)
    else:
        report(results[0], as_json, _lines(results[0]))
    raise typer.Exit(0 if success else 1)


def _lines(result: dict[str, Any]) -> list[str]:
    return [
        f"On the table: {', '.join(result['objects'])}",
        f"Instruction:  {result['instruction']}",
        f"{'Success:' if result['success'] else 'Not done:':13} {result['reason']}",
        f"Video:        {result['video']}",
    ]
