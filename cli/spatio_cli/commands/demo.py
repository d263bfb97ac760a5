"""``spatio demo``."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from spatio_cli.common.loading import plugged_in, rerun_opener
from spatio_cli.common.options import (
    TASKS,
    Adapter,
    ArmName,
    Detector,
    Device,
    Dtype,
    Hard,
    Json,
    LibraryFolder,
    Model,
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
    task: Annotated[str | None, typer.Option(help=f"Run an episode of {TASKS}.")] = None,
    objects: Annotated[
        str | None, typer.Option(help='What is on the table, such as "banana,red cube,bowl".')
    ] = None,
    library: LibraryFolder = None,
    split: Split = None,
    arm: ArmName = "so101",
    sensor: Sensor = "rgb",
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
        from spatio_sim.demo import EVERYDAY_INSTRUCTION, EVERYDAY_OBJECTS, demo_episode, run_demo
        from spatio_sim.rendering.opengl import choose_backend
        from spatio_sim.rendering.viewer import check_display
        from spatio_sim.scene_sources import check_sensor
        from spatio_sim.world.arms import kinematics_of
        from spatio_sim.world.objects.library import open_library

        check_sensor(sensor)
        own = open_library(library, split)
        pilot, plugins = plugged_in(
            policy, uncertainty=uncertainty, router=router, planner=planner, adapter=adapter
        )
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
        say("Loading the model (the first run downloads 2.5 GB) ...")
        perceiver = Perceiver.load(model, device, dtype, detector).plug_in(plugins)
        log = held.enter_context(open_log())
        say("Running the arm, and filming it ...")
        result = run_demo(episode, perceiver, out, viewer, pilot, log, sensor)
    lines = [
        f"On the table: {', '.join(result['objects'])}",
        f"Instruction:  {result['instruction']}",
        f"{'Success:' if result['success'] else 'Not done:':13} {result['reason']}",
        f"Video:        {result['video']}",
    ]
    report(result, as_json, lines)
    raise typer.Exit(0 if result["success"] else 1)
