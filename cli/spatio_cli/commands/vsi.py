"""``spatio vsi``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from spatio_cli.common.groups import AnswererOptions
from spatio_cli.common.options import Frames, Json, NoSpatial, Sampler
from spatio_cli.common.output import report, table, working

Parser = Annotated[str, typer.Option(help="How numbers are read: thinking-in-space or lmms-eval.")]
Predictions = Annotated[
    Path, typer.Argument(help="A predictions file, lmms-eval's sample log, or a run's folder.")
]
_PARSER = "thinking-in-space"


def run(
    out: Annotated[Path, typer.Option(help="The folder for the results. The same one resumes.")],
    data: Annotated[
        Path | None,
        typer.Option(help="A local copy, or a set from spatio data. Default: the hub's."),
    ] = None,
    frames: Frames = None,
    sampler: Sampler = None,
    shown_as: Annotated[
        str, typer.Option("--input", help="Prompt the frames as a video, or as images.")
    ] = "video",
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first N questions.")] = None,
    skip_broken: Annotated[
        bool, typer.Option("--skip-broken", help="Leave out bad videos. The run is then partial.")
    ] = False,
    parser: Parser = _PARSER,
    protocol: Annotated[
        str | None, typer.Option(help="A module that asks multiple choice another way: mcq_debias.")
    ] = None,
    no_spatial: NoSpatial = False,
    *,
    models: AnswererOptions,
    as_json: Json = False,
) -> None:
    """Answer the benchmark's questions, and score them."""
    with working():
        from spatio_perception import load_answerer
        from spatio_perception.model.shipped import FOR_VIDEOS
        from spatio_perception.vsi import run as runner
        from spatio_robot.utils.ranks import launched_ranks

        options = runner.Options(frames, sampler, shown_as, limit, parser, skip_broken, protocol)
        with launched_ranks(models.device) as ranks:
            summary = runner.run(
                lambda: load_answerer(
                    models.model or FOR_VIDEOS,
                    ranks.device(models.device),
                    models.dtype,
                    spatial=not no_spatial,
                ),
                data,
                out,
                options,
                ranks,
            )
    if summary:
        report(summary, as_json, [*_describe(summary), f"Predictions: {summary['predictions']}"])


def score(
    predictions: Predictions,
    data: Annotated[
        Path | None, typer.Option(help="The question set, to tell what is pruned or missing.")
    ] = None,
    parser: Parser = _PARSER,
    chart: Annotated[Path | None, typer.Option(help="A new SVG file for the chart.")] = None,
    as_json: Json = False,
) -> None:
    """Score predictions as the official scorer does."""
    with working():
        from spatio_perception.vsi import scoring
        from spatio_perception.vsi.chart import write_chart
        from spatio_perception.vsi.dataset import QuestionSet
        from spatio_robot import SpatioError

        if chart and chart.exists():
            raise SpatioError(f"{chart} exists. Name a new file for the chart.")
        whole = QuestionSet(data).questions if data else None
        result = scoring.score(_read(predictions), parser, whole)
        if chart:
            write_chart(chart, result)
    report(result, as_json, _describe(result))


def compare(
    first: Predictions, second: Predictions, parser: Parser = _PARSER, as_json: Json = False
) -> None:
    """Give the second run's score less the first's, paired by question."""
    with working():
        from spatio_perception.vsi import scoring

        result = scoring.compare(_read(first), _read(second), parser)
    differences = [("overall", result["difference"], result["interval"])] + [
        (task, value, result["task_intervals"][task]) for task, value in result["tasks"].items()
    ]
    rows = [[name, f"{value:+.2f}", _span(interval)] for name, value, interval in differences]
    lines = [
        f"{result['benchmark']}, {result['questions']} questions: "
        f"{result['first']:.2f} first ({_span(result['first_interval'])}), "
        f"{result['second']:.2f} second ({_span(result['second_interval'])}), "
        f"{result['constant_baseline']:.2f} for a constant answer",
        *table([["", "difference", "95 % interval"], *rows]),
    ]
    report(result, as_json, lines + result["notes"])


def _read(path: Path) -> Any:
    from spatio_perception.vsi.questions import read_questions

    return read_questions(path / "predictions.jsonl" if path.is_dir() else path, answered=True)


def _span(interval: list[float] | None) -> str:
    return f"{interval[0]:.1f} to {interval[1]:.1f}" if interval else "one scene"


def _describe(result: dict[str, Any]) -> list[str]:
    from spatio_perception.vsi.chart import bars

    shown = bars(result)
    if result["debiased"] is not None:
        interval, constant = result["debiased_interval"], result["debiased_constant_baseline"]
        shown.insert(1, ("debiased", result["debiased"], interval, constant))
    rows = [
        [name, f"{value:.2f}", _span(interval), f"{constant:.2f}", "#" * round(value / 4)]
        for name, value, interval, constant in shown
    ]
    return [
        f"{result['benchmark']}, {result['questions']} questions, parsed as {result['parser']} does",
        *table([["", "score", "95 % interval", "constant answer", ""], *rows]),
        f"Unparsed answers: {result['unparsed']}",
        f"Lenient score (not official): {result['lenient_unofficial']:.2f} ({_span(result['lenient_interval'])})",
        *result["notes"],
    ]
