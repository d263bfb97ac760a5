"""A score's bar chart by task, as SVG."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from spatio_robot.utils.storage import write_text

_TEMPLATE = """\
{%- set left, scale, height = 190, 4.4, 100 + 28 * bars|length -%}
<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{{ height }}" font-family="sans-serif" font-size="13">
<rect width="700" height="{{ height }}" fill="white"/>
<text x="12" y="24" font-size="16" font-weight="bold">{{ title }}</text>
<text x="12" y="44" fill="#555">Black: the 95 % interval over scenes. Orange: a constant answer.</text>
{% for tick in range(0, 101, 25) -%}
<path d="M{{ left + scale * tick }} 56V{{ height - 34 }}" stroke="#ddd"/>
<text x="{{ left + scale * tick }}" y="{{ height - 16 }}" text-anchor="middle" fill="#555">{{ tick }}</text>
{% endfor -%}
{% for name, value, interval, constant in bars -%}
{% set y = 48 + 28 * loop.index -%}
<text x="{{ left - 10 }}" y="{{ y + 4 }}" text-anchor="end">{{ name }}</text>
<rect x="{{ left }}" y="{{ y - 9 }}" width="{{ scale * value }}" height="18" fill="#6b9bd1"/>
{% if interval -%}
<path d="M{{ left + scale * interval[0] }} {{ y }}H{{ left + scale * interval[1] }}" stroke="black" stroke-width="1.5"/>
{% endif -%}
<path d="M{{ left + scale * constant }} {{ y - 12 }}v24" stroke="#e07b00" stroke-width="3"/>
<text x="685" y="{{ y + 4 }}" text-anchor="end">{{ "%.1f"|format(value) }}</text>
{% endfor -%}
</svg>
"""


def bars(result: Mapping[str, Any]) -> list[tuple[str, float, list[float] | None, float]]:
    """Return the name, score, interval and constant baseline, overall and then for each task."""
    return [("overall", result["overall"], result["interval"], result["constant_baseline"])] + [
        (task, value, result["task_intervals"][task], result["constant_baseline_tasks"][task])
        for task, value in result["tasks"].items()
    ]


def write_chart(path: Path, result: Mapping[str, Any]) -> None:
    title = (
        f"{result['benchmark']}, {result['questions']} questions{' (partial)' * result['partial']}"
    )
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(_TEMPLATE)
    write_text(path, template.render(title=title, bars=bars(result)))
