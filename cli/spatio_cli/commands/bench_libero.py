"""``spatio bench libero``."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from spatio_cli.commands.bench import Clips, Out, closing_lines, success_text
from spatio_cli.common.groups import DetectorOptions
from spatio_cli.common.loading import shared_work
from spatio_cli.common.options import Json, Sensor
from spatio_cli.common.output import report, table


def libero(
    suite: Annotated[
        list[str],
        typer.Option(
            help="libero_spatial, libero_object, libero_goal, libero_10, or all. Repeatable."
        ),
    ],
    perturbation: Annotated[
        str | None, typer.Option(help="LIBERO-PRO's change to the suite: position or task.")
    ] = None,
    task: Annotated[
        list[int] | None,
        typer.Option(help="A task's index in each suite, from 0. Repeatable. Default: all."),
    ] = None,
    policy: Annotated[
        str, typer.Option(help="skills, or the folder of a LeRobot checkpoint for LIBERO.")
    ] = "skills",
    episodes: Annotated[int, typer.Option(min=1, help="Of each task.")] = 5,
    sensor: Sensor = "rgb",
    seed: Annotated[int, typer.Option(min=0, help="The first of a task's 50 initial states.")] = 0,
    out: Out = None,
    clips: Clips = 5,
    *,
    models: DetectorOptions,
    as_json: Json = False,
) -> None:
    """Score the skills or a LeRobot policy on LIBERO, by LIBERO's own success check."""
    with shared_work(models) as (ranks, load):
        from spatio_sim.benchmarks.libero.bench import LiberoBenchmark, load_player
        from spatio_sim.benchmarks.runner import run_benchmark

        seeds = range(seed, seed + episodes)
        benchmark = LiberoBenchmark(
            suite,
            perturbation,
            task or (),
            seeds,
            sensor,
            lambda: load_player(policy, sensor, load, ranks.device(models.device)),
        )
        summary = run_benchmark(benchmark, seeds, out, clips, ranks)
    report(summary, as_json, _lines(benchmark.title, summary))


def _lines(title: str, summary: dict[str, Any]) -> list[str]:
    tasks = [
        [
            name,
            f"{round(row['success_rate'] * row['episodes'])} of {row['episodes']}",
            ", ".join(f"{cause}: {count}" for cause, count in row["failures"].items()),
            summary["sentences"][name],
        ]
        for name, row in summary["tasks"].items()
    ]
    low, high = summary["false_success_interval"]
    return [
        *table(tasks),
        "",
        *table([[name, success_text(row)] for name, row in summary["suites"].items()]),
        f"{title}: {success_text(summary)}",
        *(f"  {cause}: {count}" for cause, count in summary["failures"].items()),
        f"Called done where LIBERO's check failed: {summary['false_success_rate']:.0%} "
        f"({low:.0%} to {high:.0%}).",
        *closing_lines(summary),
    ]
