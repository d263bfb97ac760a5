"""``spatio data`` and ``spatio train``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from spatio_cli.options import Device, Dtype, Json, Seed
from spatio_cli.output import report, working

DATA = Path("runs/data")


def scenes(
    out: Annotated[Path, typer.Option(help="The folder for the set. The same one resumes.")] = DATA,
    frames: Annotated[int, typer.Option(min=4, max=1_000_000, help="How many pictures.")] = 6000,
    sentences: Annotated[
        int, typer.Option(min=4, max=1_000_000, help="How many sentences.")
    ] = 20000,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Render labelled table scenes, and write labelled sentences."""
    with working():
        from spatio_sim.training_data import generate_dataset

        generate_dataset(out, frames, sentences, seed)
    result = {"folder": str(out), "frames": frames, "sentences": sentences}
    report(result, as_json, [f"{frames} frames and {sentences} sentences are in {out}"])


def tabletop(
    out: Annotated[Path, typer.Option(help="The folder for the set. The same one resumes.")] = Path(
        "runs/tabletop"
    ),
    videos: Annotated[
        int, typer.Option(min=1, max=10_000, help="How many, of 18 questions each.")
    ] = 20,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Film simulated tables, with questions that spatio vsi run can ask. It is not VSI-Bench."""
    with working():
        from spatio_sim.tabletop.generate import generate_tabletop

        questions = generate_tabletop(out, videos, seed)
    result = {"folder": str(out), "questions": questions}
    report(result, as_json, [f"{questions} questions and their videos are in {out}"])


def train(
    data: Annotated[Path, typer.Option(help="A set made by spatio data.")] = DATA,
    out: Annotated[Path, typer.Option(help="The folder for the run. The same one resumes.")] = Path(
        "runs/train"
    ),
    until: Annotated[
        str,
        typer.Option(
            help="The last stage: features, reader, module, heads, close-up or ablations."
        ),
    ] = "close-up",
    effort: Annotated[
        float, typer.Option(min=0.001, max=100, help="Multiplies every stage's epochs.")
    ] = 1.0,
    backbone: Annotated[
        str | None, typer.Option(help="Another SmolVLM, as a hub id or a folder.")
    ] = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    as_json: Json = False,
) -> None:
    """Train SpatioLM's module and heads from nothing. The defaults made the shipped weights."""
    with working():
        from spatio_perception.model.config import ModelConfig
        from spatio_perception.training import stages

        recipe = stages.Recipe(ModelConfig(backbone=backbone) if backbone else ModelConfig())
        checkpoints = stages.train(data, out, until, recipe.scaled(effort), device, dtype)
    lines = [
        f"{folder}  {'  '.join(f'{name} {value}' for name, value in figures.items())}"
        for folder, figures in checkpoints.items()
    ]
    report({"checkpoints": checkpoints}, as_json, lines or [f"The features are cached in {out}"])
