"""``spatio bench answers`` and ``spatio bench drift``."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from spatio_cli.commands.bench import MAX_EPISODES, Out, Phrasing, cells
from spatio_cli.common.groups import PluginOptions, TabletopOptions
from spatio_cli.common.loading import shared_work
from spatio_cli.common.options import (
    Json,
    Seed,
)
from spatio_cli.common.output import report, table, working


def answers(
    scenes: Annotated[
        int, typer.Option(min=1, max=MAX_EPISODES, help="How many, of up to ten questions each.")
    ] = 100,
    only: Annotated[
        list[str] | None,
        typer.Option(
            help="A row: base, rival, module, wrong-image, scene or scene-uncalibrated. Repeatable."
        ),
    ] = None,
    rival: Annotated[
        str | None, typer.Option(help="Another checkpoint, whose module gets a row too.")
    ] = None,
    seed: Seed = 0,
    out: Out = None,
    phrasing: Phrasing = "held-out",
    *,
    modules: PluginOptions,
    models: TabletopOptions,
    as_json: Json = False,
) -> None:
    """Score answers to spatial questions about simulated tables."""
    with shared_work(models) as (ranks, load):
        from spatio_perception import Perceiver
        from spatio_perception.slots import ANSWERING
        from spatio_robot import Plugins
        from spatio_sim.benchmarks.answers import bench_answers, check_rows

        check_rows(only or (), rival is not None)
        plugins = Plugins(ANSWERING, **asdict(modules))
        other = (
            None
            if rival is None
            else Perceiver.load(rival, ranks.device(models.device), models.dtype)
        )
        seeds = range(seed, seed + scenes)
        summary = bench_answers(
            load().plug_in(plugins), seeds, out, phrasing, only or (), other, ranks
        )
    rows = [
        [
            row["name"],
            f"{row['ours']:.1f}",
            "{:.1f} to {:.1f}".format(*row["interval"]),
            *(f"{value:.0f}" for value in row["kinds"].values()),
        ]
        for row in summary["rows"]
    ]
    report(
        summary,
        as_json,
        table([["", "score", "95 % interval", *summary["rows"][0]["kinds"]], *rows]),
    )


def drift(
    photographs: Annotated[list[Path], typer.Argument(help="Two or more real photographs.")],
    *,
    models: TabletopOptions,
    as_json: Json = False,
) -> None:
    """Measure how far the module changes the answers to general questions."""
    with working():
        from spatio_sim.benchmarks.drift import bench_drift

        summary = bench_drift(photographs, models.model, models.device, models.dtype)
    rows = [[*cells(row), str(row["identical"])] for row in summary["rows"]]
    report(
        summary,
        as_json,
        table([["", "words shared", "95 % interval", "of", "baseline", "", "identical"], *rows]),
    )
