"""The command tree, and the mapping of errors to exit statuses."""

from __future__ import annotations

import sys

import typer

from spatio_cli import bench, demo, doctor, perceive, training

BAD_INPUT = 2


def _group(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def build_app() -> typer.Typer:
    app = _group("Drive a robot arm from plain RGB and a sentence.")
    for command in (demo.demo, perceive.perceive, training.train, doctor.doctor):
        app.command()(command)
    benchmarks = _group("Measure the model and the policies.")
    benchmarks.command()(bench.sim)
    benchmarks.command()(bench.perception)
    app.add_typer(benchmarks, name="bench")
    data = _group("Make training data.")
    data.command()(training.scenes)
    app.add_typer(data, name="data")
    return app


def main() -> None:
    try:
        build_app()(prog_name="spatio")
    except Exception as error:
        from spatio_robot import SpatioError

        if not isinstance(error, SpatioError | OSError):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
