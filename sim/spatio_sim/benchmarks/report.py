"""The task benchmark's HTML report. It needs no network, only the clips beside it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from spatio_robot.utils.storage import write_text


def write_report(
    folder: Path, summary: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]
) -> None:
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(source)
    filmed = [row for row in rows if (folder / "clips" / f"{row['seed']}.mp4").exists()]
    write_text(folder / "report.html", template.render(summary, rows=rows, filmed=filmed))
