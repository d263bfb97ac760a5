"""A benchmark's HTML report. It needs no network, only the clips beside it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from spatio_robot.utils.storage import write_text

from spatio_sim.benchmarks.statistics import wilson_interval


def write_report(
    path: Path, title: str, summary: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]
) -> None:
    """Write the HTML report.

    ``rows`` are the records, each with its ``task`` and its ``clip`` or None.
    """
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    environment.filters["percent"] = lambda share: f"{100 * share:.0f}"
    page = environment.from_string(source).render(
        summary=summary, title=title, rows=rows, wilson_interval=wilson_interval
    )
    write_text(path, page)
