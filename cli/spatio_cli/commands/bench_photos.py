"""``spatio bench photos``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from spatio_cli.commands.bench import Out, cells
from spatio_cli.common.groups import DetectorOptions
from spatio_cli.common.loading import shared_work
from spatio_cli.common.options import Json
from spatio_cli.common.output import report, table


def photos(
    frames: Annotated[
        Path, typer.Argument(help="JSON Lines that list photographs and their labels.")
    ],
    only: Annotated[
        list[str] | None, typer.Option(help="names, geometry or gate. Repeatable. Default: all.")
    ] = None,
    out: Out = None,
    *,
    models: DetectorOptions,
    as_json: Json = False,
) -> None:
    """Score names, geometry and the gate on labelled photographs, each beside a baseline."""
    with shared_work(models) as (ranks, load):
        from spatio_sim.benchmarks.photo_lists import read_photos
        from spatio_sim.benchmarks.photos import bench_photos, check_parts

        parts, listed = check_parts(only or ()), read_photos(frames)
        summary = bench_photos(load(), listed, parts, out, ranks)
    rows = [cells(row) for row in summary["rows"]]
    report(summary, as_json, table([["", "ours", "95 % interval", "of", "baseline", ""], *rows]))
