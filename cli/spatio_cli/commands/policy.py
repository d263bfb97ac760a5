"""``spatio policy``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from spatio_cli.common.groups import ModelOptions
from spatio_cli.common.loading import model_of_job, shared_work
from spatio_cli.common.options import Json
from spatio_cli.common.output import report

DEMONSTRATIONS = Path("runs/demonstrations")


def train(
    data: Annotated[Path, typer.Option(help="A LeRobot data set's folder.")] = DEMONSTRATIONS,
    out: Annotated[Path, typer.Option(help="The folder for the run. The same one resumes.")] = Path(
        "runs/policy"
    ),
    features: Annotated[
        list[str] | None,
        typer.Option(help="spatiolm (the default), positions, vlm or none. Repeatable."),
    ] = None,
    refresh: Annotated[
        float, typer.Option(min=0.01, max=60, help="Seconds from one picture to the next.")
    ] = 3.0,
    steps: Annotated[int, typer.Option(min=1, max=10**7, help="Of the optimiser.")] = 8000,
    stream: Annotated[
        str | None, typer.Option(help="The camera's column, if the set has several.")
    ] = None,
    *,
    models: ModelOptions,
    as_json: Json = False,
) -> None:
    """Learn an action head from demonstrations."""
    with shared_work(models) as (ranks, load):
        from spatio_policies.learned.demonstrations import Demonstrations
        from spatio_policies.learned.training import check_variants, train_policies

        variants = features or ["spatiolm"]
        check_variants(variants)
        demonstrations = Demonstrations(data, stream, refresh)
        results = train_policies(
            demonstrations, load(model_of_job(out)), out, variants, steps, ranks
        )
    lines = [f"{name}: use it with --policy {row['policy']}" for name, row in results.items()]
    report(results, as_json, lines)
