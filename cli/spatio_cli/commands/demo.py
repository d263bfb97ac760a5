"""``spatio demo``."""

from __future__ import annotations

from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from spatio_cli.common.groups import (
    ArmPluginOptions,
    DetectorOptions,
    LibraryOptions,
    RerunOptions,
    RigOptions,
    TableOptions,
)
from spatio_cli.common.loading import open_console, parser_of, plugged_in, rerun_opener
from spatio_cli.common.options import (
    PROMPT,
    TASKS,
    Interactive,
    Json,
    ParserName,
    PolicyName,
    Seed,
)
from spatio_cli.common.output import module_lines, report, say, working


def demo(
    instruction: Annotated[
        str | None, typer.Argument(help='Default: "put the banana in the bowl".')
    ] = None,
    interactive: Interactive = False,
    task: Annotated[str | None, typer.Option(help=f"Run an episode of {TASKS}.")] = None,
    objects: Annotated[
        str | None, typer.Option(help='What is on the table, such as "banana,red cube,bowl".')
    ] = None,
    seed: Seed = 0,
    out: Annotated[Path, typer.Option(help="The folder for the video.")] = Path("runs"),
    viewer: Annotated[
        bool, typer.Option("--viewer", help="Also watch it live in a window.")
    ] = False,
    policy: PolicyName = "skills",
    parser: ParserName = None,
    *,
    modules: ArmPluginOptions,
    rig: RigOptions,
    tables: TableOptions,
    library: LibraryOptions,
    rerun: RerunOptions,
    models: DetectorOptions,
    as_json: Json = False,
) -> None:
    """Have a simulated arm carry out an instruction, and film it."""
    with working(), ExitStack() as held:
        from spatio_perception.checkpoint import locate, read_config
        from spatio_perception.model.config import OpenConfig
        from spatio_robot import load_arm
        from spatio_sim.demo import EVERYDAY_INSTRUCTION, EVERYDAY_OBJECTS, Demo, demo_episode
        from spatio_sim.rendering.opengl import choose_backend
        from spatio_sim.rendering.viewer import check_display
        from spatio_sim.scene_sources import check_cameras, check_sensor
        from spatio_sim.world.arms import kinematics_of

        check_sensor(rig.sensor)
        reader, typed = parser_of(parser), instruction
        own = library.open()
        pilot, plugins = plugged_in(policy, **asdict(modules))
        check_cameras(rig.cameras, pilot.head is None)
        model = pilot.choose_model(models.model, plugins)
        is_open = isinstance(read_config(locate(model)), OpenConfig)
        if (
            is_open
            and tables.table == "random"
            and (instruction, task, objects, own) == (None,) * 4
        ):
            instruction, objects = EVERYDAY_INSTRUCTION, EVERYDAY_OBJECTS
        episode = demo_episode(
            instruction, task, objects, seed, tables.kind(), own, load_arm(rig.arm)
        )
        pilot.check_arm(kinematics_of(episode.layout.arm))
        if viewer:
            check_display()
        open_log = rerun_opener(rerun, episode.layout.arm)
        choose_backend()
        out.mkdir(parents=True, exist_ok=True)
        say("Loading the model (the first run downloads 2.8 GB) ...")
        perceiver = models.load(model).plug_in(plugins)
        log, console = held.enter_context(open_log()), open_console(interactive, None)
        table = Demo(
            episode.layout,
            perceiver.use_parser(reader),
            viewer,
            pilot,
            log,
            rig.sensor,
            say,
            rig.cameras,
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
        *module_lines(result["modules"]),
        f"Video:        {result['video']}",
    ]
