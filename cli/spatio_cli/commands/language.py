"""``spatio understand``, and the commands that train and measure its parser."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from spatio_cli.commands.bench import cells
from spatio_cli.common.loading import parser_of
from spatio_cli.common.options import Json, ParserName, Seed
from spatio_cli.common.output import report, table, working


def understand(
    sentences: Annotated[list[str], typer.Argument(help='Such as "put the cube in the bowl".')],
    parser: ParserName = None,
    as_json: Json = False,
) -> None:
    """Print the plan that each sentence becomes, or why it is declined. It needs no picture."""
    with working():
        from spatio_perception.language.text import clean_instruction
        from spatio_perception.parsing.summary import summarise

        for sentence in sentences:
            clean_instruction(sentence)
        reader = parser_of(parser)
        plans = [reader.parse(sentence) for sentence in sentences]
    lines = []
    for sentence, plan in zip(sentences, plans, strict=True):
        steps = [f"  {number}. {step.in_words()}" for number, step in enumerate(plan.steps, 1)]
        lines += [sentence, *(steps or [f"  Declined: {plan.reason}"])]
    results = [
        {"sentence": sentence, **summarise(plan)}
        for sentence, plan in zip(sentences, plans, strict=True)
    ]
    report(results, as_json, lines)
    raise typer.Exit(0 if all(plan.steps for plan in plans) else 1)


def instructions(
    file: Annotated[Path, typer.Argument(help="JSON Lines of sentences, each with its steps.")],
    split: Annotated[str | None, typer.Option(help="Use only the lines of this split.")] = None,
    parser: ParserName = None,
    as_json: Json = False,
) -> None:
    """Score a parser on labelled sentences, beside one regular expression."""
    with working():
        from spatio_sim.benchmarks.instructions import bench_instructions, read_sentences

        labelled = read_sentences(file, split)
        summary = bench_instructions(parser_of(parser), labelled)
    rows = [cells(row) for row in summary["rows"]]
    lines = [
        *table([["", "ours", "95 % interval", "of", "baseline", ""], *rows]),
        f"A sentence takes {1000 * summary['median_seconds']:.0f} ms (median).",
    ]
    report(summary, as_json, lines)


def train_parser(
    out: Annotated[Path, typer.Option(help="A new folder, to give to --parser.")] = Path(
        "runs/parser"
    ),
    steps: Annotated[int, typer.Option(min=1, max=1_000_000, help="Of 24 sentences.")] = 2400,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train the parser's tagger on sentences from its grammar."""
    with working():
        from spatio_perception.training.parser.trainer import train_tagger

        accuracy = train_tagger(out, steps, seed)
    line = f"It tagged {accuracy:.1%} of its last words right. The parser is in {out}"
    report({"parser": str(out), "accuracy": accuracy}, as_json, [line])
