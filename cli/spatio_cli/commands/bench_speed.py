"""``spatio bench speed``."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from spatio_cli.commands.bench import MAX_EPISODES, success_text
from spatio_cli.common.groups import AnswererOptions
from spatio_cli.common.options import Json
from spatio_cli.common.output import report, working


def speed(
    only: Annotated[
        list[str] | None,
        typer.Option(
            help="A row to measure: first-look, frame, stream, episodes, head, vsi, cold-start or "
            "scaling. Repeatable. The last two are measured only if they are named."
        ),
    ] = None,
    episodes: Annotated[
        int, typer.Option(min=1, max=MAX_EPISODES, help="Paired seeds for the episodes row.")
    ] = 8,
    *,
    models: AnswererOptions,
    as_json: Json = False,
) -> None:
    """Time Spatio beside the plain way of doing the same."""
    with working():
        from spatio_sim.benchmarks.speed import bench_speed

        summary = bench_speed(only or (), models.model, models.device, models.dtype, episodes)
    lines = []
    for row in summary["rows"]:
        lines.append(
            f"{row['name']}: {row['ours']:.1f} {row['unit']}, against {row['baseline']:.1f} for "
            f"{row['baseline_name']}. That is {row['speedup']:.2f} times as fast."
        )
        lines += [f"  {detail}" for detail in _details(row)]
    report(summary, as_json, lines)
    raise typer.Exit(0 if all(row.get("identical_answers", True) for row in summary["rows"]) else 1)


def _details(row: dict[str, Any]) -> Iterator[str]:
    if "identical_answers" in row:
        yield f"The answers are {'identical' if row['identical_answers'] else 'DIFFERENT'}."
    if "right_rate" in row:
        yield f"The right object: {row['right_rate']:.0%}, against {row['baseline_right_rate']:.0%}."
    if "memory_ratio" in row:
        yield f"Python and NumPy hold {row['memory_ratio']:.1f} times the memory."
    if "position_error" in row:
        yield f"Position error: {_error_text(row['position_error'])}"
    if "updates" in row:
        yield (
            f"{row['updates']} updates, of which {row['full_passes']} were full passes. "
            f"They encoded {row['encoded_share']:.0%} of the picture on average."
        )
        for key in ("error_in_frame", "error_with_delay"):
            for name, errors in row[key].items():
                yield f"While it slides, {key.replace('_', ' ')}, {name}: {_error_text(errors)}"
    if "matmul_share" in row:
        yield f"{row['matmul_share']:.0%} of the {row['matmul_gflops']:.0f} GFLOP/s of a large matrix product."
    for name, success in row.get("success", {}).items():
        yield (
            f"{name}: {row['episodes_per_minute'][name]:.1f} a minute; {success_text(success)}; "
            f"the arm takes {row['arm_seconds'][name]:.1f} s."
        )


def _error_text(errors: dict[str, Any]) -> str:
    median = "" if errors["median_mm"] is None else f"median {errors['median_mm']:.1f} mm, "
    return f"{median}found in {errors['found']} of {errors['frames']} frames."
