"""``spatio bench``."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from spatio_cli.common.groups import (
    ArmPluginOptions,
    DetectorOptions,
    LibraryOptions,
    ModelOptions,
    RigOptions,
    TableOptions,
    TabletopOptions,
)
from spatio_cli.common.loading import shared_work
from spatio_cli.common.options import (
    TASKS,
    Adapter,
    ArmName,
    Json,
    PolicyName,
    Seed,
    Stream,
)
from spatio_cli.common.output import report, table

MAX_EPISODES = 100_000
_MISHAPS = {
    "disturbed_rate": "disturbed something else",
    "safety_stop_rate": "safety stops",
    "false_success_rate": "wrongly called done",
}

Out = Annotated[Path | None, typer.Option(help="The folder for the results. The same one resumes.")]
Batch = Annotated[
    int, typer.Option(min=1, max=64, help="Episodes whose first pictures share a pass.")
]
Clips = Annotated[int, typer.Option(min=0, help="How many failures to film.")]
Phrasing = Annotated[
    str, typer.Option(help="Sentence templates: held-out, or validation for tuning.")
]


def sim(
    task: Annotated[str, typer.Option(help=f"{TASKS}.")],
    policy: Annotated[
        str,
        typer.Option(
            help="skills; learned; a folder from spatio policy train or lerobot-train; "
            "oracle (true poses); or wrong-image (a control)."
        ),
    ] = "skills",
    episodes: Annotated[int, typer.Option(min=1, max=MAX_EPISODES, help="How many.")] = 50,
    seed: Seed = 0,
    out: Out = None,
    phrasing: Phrasing = "held-out",
    clips: Clips = 5,
    stream: Stream = True,
    batch: Batch = 4,
    *,
    modules: ArmPluginOptions,
    rig: RigOptions,
    tables: TableOptions,
    library: LibraryOptions,
    models: DetectorOptions,
    as_json: Json = False,
) -> None:
    """Run a task's episodes, and write records and an HTML report."""
    with shared_work(models) as (ranks, load):
        from spatio_robot import load_arm
        from spatio_sim.benchmarks.episodes import bench_episodes, check_settings
        from spatio_sim.benchmarks.eval_policies import load_eval_policy

        place, own = tables.kind(), library.open()
        check_settings(task, phrasing, place, own)
        evaluated = load_eval_policy(
            policy,
            load,
            ranks.device(models.device),
            asdict(modules),
            stream,
            load_arm(rig.arm),
            rig.sensor,
            rig.cameras,
        )
        seeds = range(seed, seed + episodes)
        summary = bench_episodes(
            task, evaluated, seeds, out, phrasing, clips, place, ranks, batch, own
        )
    lines = [
        f"{task}, {policy}: {success_text(summary)}",
        *([f"  attempted: {summary['attempted']}"] if summary["attempted"] < episodes else []),
        *(f"  {cause}: {count}" for cause, count in summary["failures"].items()),
        ", ".join(
            f"{words} {summary[key]:.0%}"
            for key, words in _MISHAPS.items()
            if summary[key] is not None
        ).capitalize(),
        f"The arm took {summary['mean_seconds']:.1f} s on average.",
        *closing_lines(summary),
    ]
    report(summary, as_json, lines)


def arm(
    episodes: Annotated[int, typer.Option(min=1, max=MAX_EPISODES, help="How many.")] = 20,
    noise: Annotated[
        float, typer.Option(min=0, max=0.2, help="The share of replies lost, damaged or late.")
    ] = 0.0,
    calibrate: Annotated[
        bool, typer.Option(help="Without it: the true camera, and no joint offsets.")
    ] = True,
    policy: PolicyName = "skills",
    seed: Seed = 0,
    out: Out = None,
    phrasing: Phrasing = "held-out",
    *,
    models: ModelOptions,
    as_json: Json = False,
) -> None:
    """Calibrate an emulated SO-101 with hidden flaws, and run place through the real driver."""
    with shared_work(models) as (ranks, load):
        from spatio_policies import PolicyFactory
        from spatio_sim.benchmarks.emulated import bench_emulated

        pilot, seeds = PolicyFactory.load(policy), range(seed, seed + episodes)
        summary = bench_emulated(
            load(pilot.choose_model()), seeds, out, phrasing, noise, calibrate, pilot, ranks
        )
    failures = [f"  seed {failed}: {reason}" for failed, reason in summary["failures"].items()]
    report(summary, as_json, [f"place, emulated arm: {success_text(summary)}", *failures])


def metaworld(
    task: Annotated[
        list[str] | None,
        typer.Option(help="reach, push, pick-place, drawer-open or button-press. Default: all."),
    ] = None,
    policy: Annotated[
        str, typer.Option(help="learned, a folder from spatio policy train, or expert (an oracle).")
    ] = "learned",
    episodes: Annotated[int, typer.Option(min=1, max=MAX_EPISODES, help="Of each task.")] = 20,
    seed: Seed = 0,
    out: Out = None,
    *,
    models: TabletopOptions,
    as_json: Json = False,
) -> None:
    """Score a learned policy on five Meta-World tasks, by Meta-World's own success signal."""
    with shared_work(models) as (ranks, load):
        from spatio_sim.benchmarks.metaworld.bench import MetaWorldBenchmark
        from spatio_sim.benchmarks.metaworld.tasks import SENTENCES
        from spatio_sim.benchmarks.runner import run_benchmark

        benchmark = MetaWorldBenchmark(task or list(SENTENCES), policy, load)
        summary = run_benchmark(benchmark, range(seed, seed + episodes), out, ranks=ranks)
    rows = [
        [name, success_text(row)] for name, row in {**summary["tasks"], "mean": summary}.items()
    ]
    report(summary, as_json, [*table(rows), f"MuJoCo {summary['mujoco']}", *closing_lines(summary)])


def closing_lines(summary: dict[str, Any]) -> list[str]:
    rate = summary["episodes_per_minute"]
    speed = [f"{rate:.1f} episodes a minute."] if rate else []
    return [*summary["notes"], *speed, f"Report: {summary['report']}"]


def success_text(summary: dict[str, Any]) -> str:
    low, high = summary["interval"]
    return (
        f"{summary['success_rate']:.0%} of {summary['episodes']} episodes "
        f"(95 % interval {low:.0%} to {high:.0%})"
    )


def perception(
    scenes: Annotated[int, typer.Option(min=1, max=MAX_EPISODES, help="How many.")] = 300,
    adapter: Adapter = None,
    batch: Batch = 4,
    seed: Seed = 0,
    out: Out = None,
    phrasing: Phrasing = "held-out",
    *,
    tables: TableOptions,
    models: ModelOptions,
    as_json: Json = False,
) -> None:
    """Score grounding, position and depth, each beside a trivial baseline."""
    with shared_work(models) as (ranks, load):
        from spatio_perception.model.shipped import choose_model
        from spatio_robot import Plugins
        from spatio_sim.benchmarks.perception import bench_perception

        plugins, seeds = Plugins(["model"], adapter=adapter), range(seed, seed + scenes)
        summary = bench_perception(
            load(choose_model(None, plugins)).plug_in(plugins),
            seeds,
            out,
            phrasing,
            tables.kind(),
            ranks,
            batch,
        )
    rows = [cells(row) for row in summary["rows"] if row["count"]]
    report(summary, as_json, table([["", "ours", "95 % interval", "of", "baseline", ""], *rows]))


def camera(
    views: Annotated[int, typer.Option(min=1, max=MAX_EPISODES, help="How many.")] = 50,
    arm: ArmName = "so101",
    seed: Seed = 0,
    out: Out = None,
    *,
    models: ModelOptions,
    as_json: Json = False,
) -> None:
    """Measure how often a moved camera is noticed, and how often an unmoved one is refused."""
    with shared_work(models) as (ranks, load):
        from spatio_robot import load_arm
        from spatio_sim.benchmarks.camera_check import bench_camera_check

        described, seeds = load_arm(arm), range(seed, seed + views)
        summary = bench_camera_check(load(), described, seeds, out, ranks)
    heading = ["change", "refused", "95 % interval", "of", "baseline", ""]
    report(summary, as_json, table([heading, *map(cells, summary["rows"])]))


def cells(row: dict[str, Any]) -> list[str]:
    digits, unit = (3, "") if row["unit"] == "AbsRel" else (1, f" {row['unit']}")
    ours, low, high, baseline = (
        f"{value:.{digits}f}" for value in (row["ours"], *row["interval"], row["baseline"])
    )
    return [
        row["name"],
        ours + unit,
        f"{low} to {high}",
        str(row["count"]),
        baseline + unit,
        row["baseline_name"],
    ]
