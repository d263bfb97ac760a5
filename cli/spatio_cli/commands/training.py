"""``spatio train``."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from spatio_cli.commands.data import DATA
from spatio_cli.common.options import Device, Dtype, Effort, Json
from spatio_cli.common.output import report, working


def train(
    data: Annotated[
        list[Path] | None,
        typer.Option(
            help=f"A set made by spatio data, or conversation JSON Lines. Repeatable. Default: {DATA}."
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the run. The same one resumes.")] = Path(
        "runs/train"
    ),
    start: Annotated[
        str | None,
        typer.Option(
            "--from", help='A checkpoint to go on from, or "shipped". Default: a new model.'
        ),
    ] = None,
    backbone: Annotated[
        str | None,
        typer.Option(help="For a new model: a SmolVLM or InternVL, as a hub id or a folder."),
    ] = None,
    stage: Annotated[
        list[str] | None,
        typer.Option(
            help="reader, module, heads, close-up, language or ablations. Repeatable. "
            "Default: those that the data calls for."
        ),
    ] = None,
    language: Annotated[
        str,
        typer.Option(
            help="What the language stage trains: joint, frozen-geometry or language-only."
        ),
    ] = "joint",
    token_teacher: Annotated[
        str | None, typer.Option(help="The DINOv2 for frames that were stored without features.")
    ] = None,
    weights: Annotated[
        list[Path] | None,
        typer.Option(help="A data tool's weights for one of the sets' frames. Repeatable."),
    ] = None,
    effort: Effort = 1.0,
    rate_factor: Annotated[
        float, typer.Option(min=0.001, max=100, help="Multiplies the learning rates.")
    ] = 1.0,
    batch_factor: Annotated[
        int,
        typer.Option(
            min=1, max=1024, help="Multiplies the batch sizes, for more processes to share."
        ),
    ] = 1,
    mixed_precision: Annotated[
        bool | None, typer.Option(help="bfloat16 autocast. Default: on a GPU that has it.")
    ] = None,
    checkpointing: Annotated[
        bool | None, typer.Option(help="Of gradients. Default: on a GPU.")
    ] = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    as_json: Json = False,
) -> None:
    """Train SpatioLM's module and heads, from new or from a checkpoint."""
    with working():
        from spatio_perception import checkpoint
        from spatio_perception.data.dataset import Dataset
        from spatio_perception.model.config import OpenConfig
        from spatio_perception.model.shipped import DEFAULT, TABLETOP
        from spatio_perception.training import stages
        from spatio_perception.training.recipe import Recipe
        from spatio_robot import SpatioError

        if start and backbone:
            raise SpatioError("A checkpoint names its own backbone. Give --from or --backbone.")
        sets = data or [DATA]
        has_masks = any(path.is_dir() and Dataset(path).manifest.masks for path in sets)
        if start == "shipped":
            start = DEFAULT if has_masks else TABLETOP
        origin = checkpoint.locate(start) if start else None
        is_open = isinstance(checkpoint.read_config(origin), OpenConfig) if origin else has_masks
        recipe = Recipe.open() if is_open else Recipe()
        if start:
            learns_answers = is_open and "language" in (stage or ())
            recipe = Recipe.answers() if learns_answers else recipe.for_fine_tuning()
        recipe = replace(
            recipe,
            config=recipe.config.model_copy(update={"backbone": backbone} if backbone else {}),
            stages=tuple(stage or ()),
            language_mode=language,
            teacher=token_teacher or recipe.teacher,
        )
        compute = stages.Compute(device, dtype, mixed_precision, checkpointing)
        recipe = recipe.scaled(effort, batch_factor, rate_factor)
        result = stages.train(sets, out, recipe, origin, compute, weights or ())
    if result.pop("rank") == 0:
        lines = [
            f"{name}: {'  '.join(f'{loss} {value}' for loss, value in figures.items())}"
            for name, figures in result["stages"].items()
        ]
        report(result, as_json, ["Held-out losses", *lines, f"The model is in {result['model']}"])
