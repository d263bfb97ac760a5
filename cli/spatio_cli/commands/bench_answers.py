"""``spatio bench answers`` and ``spatio bench drift``."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from spatio_cli.commands.bench import MAX_EPISODES, Out, Phrasing, cells
from spatio_cli.common.groups import ModelOptions, PluginOptions
from spatio_cli.common.loading import shared_work
from spatio_cli.common.options import (
    TABLETOP,
    Json,
    Seed,
)
from spatio_cli.common.output import report, table, working

_SCENES = 100


def answers(
    frames: Annotated[
        Path | None,
        typer.Option(help="JSON Lines that list labelled photographs, to ask about those instead."),
    ] = None,
    scenes: Annotated[
        int, typer.Option(min=1, max=MAX_EPISODES, help="How many, of up to ten questions each.")
    ] = _SCENES,
    only: Annotated[
        list[str] | None,
        typer.Option(
            help="A row: base, rival, module, wrong-image, scene or scene-uncalibrated. With "
            "--frames: base, rival, wrong-image, points or objects. Repeatable."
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
    models: ModelOptions,
    as_json: Json = False,
) -> None:
    """Score answers to spatial questions about simulated tables, or about photographs."""
    with shared_work(models) as (ranks, load):
        from spatio_perception import Perceiver
        from spatio_perception.slots import ANSWERING
        from spatio_robot import Plugins, SpatioError
        from spatio_sim.benchmarks.answers import bench_answers, check_rows
        from spatio_sim.benchmarks.photo_answers import bench_photo_answers, check_choice
        from spatio_sim.benchmarks.photo_lists import read_photos

        (check_choice if frames else check_rows)(only or (), rival is not None)
        if frames and (scenes, seed, phrasing) != (_SCENES, 0, "held-out"):
            raise SpatioError(
                "--scenes, --seed and --phrasing are for simulated tables, not --frames."
            )
        photos = read_photos(frames) if frames else []
        plugins = Plugins(ANSWERING, **asdict(modules))
        other = (
            None
            if rival is None
            else Perceiver.load(rival, ranks.device(models.device), models.dtype)
        )
        perceiver = load(None if frames else TABLETOP).plug_in(plugins)
        if frames:
            summary = bench_photo_answers(perceiver, photos, out, only or (), other, ranks)
        else:
            seeds = range(seed, seed + scenes)
            summary = bench_answers(perceiver, seeds, out, phrasing, only or (), other, ranks)
    report(summary, as_json, (_photo_table if frames else _scene_table)(summary))


def _photo_table(summary: dict[str, Any]) -> list[str]:
    heading = ["", "ours", "95 % interval", "of", "baseline", ""]
    return table([heading, *map(cells, summary["rows"])])


def _scene_table(summary: dict[str, Any]) -> list[str]:
    rows = [
        [
            row["name"],
            f"{row['ours']:.1f}",
            "{:.1f} to {:.1f}".format(*row["interval"]),
            *(f"{value:.0f}" for value in row["kinds"].values()),
        ]
        for row in summary["rows"]
    ]
    return table([["", "score", "95 % interval", *summary["rows"][0]["kinds"]], *rows])


def drift(
    photographs: Annotated[list[Path], typer.Argument(help="Two or more real photographs.")],
    *,
    models: ModelOptions,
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
