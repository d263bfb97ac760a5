"""``spatio data``: the simulated sets."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from spatio_cli.common.options import Json, Seed
from spatio_cli.common.output import report, working

DATA = Path("runs/data")

SetFolder = Annotated[Path, typer.Option(help="The folder for the set. The same one resumes.")]
FrameCount = Annotated[int, typer.Option(min=4, max=1_000_000, help="How many pictures.")]


def everyday(
    out: SetFolder = Path("runs/everyday"),
    frames: FrameCount = 2400,
    seed: Seed = 0,
    piles: Annotated[
        float, typer.Option(min=0, max=1, help="The share of tables with one tight pile on them.")
    ] = 0.0,
    as_json: Json = False,
) -> None:
    """Render tables of everyday shapes with their masks, which the default model learns from."""
    with working():
        from spatio_robot.utils.ranks import launched_ranks
        from spatio_sim.datasets.everyday import generate_everyday

        with launched_ranks("cpu") as ranks:
            generate_everyday(out, frames, seed, ranks, piles)
    report({"folder": str(out), "frames": frames}, as_json, [f"{frames} frames are in {out}"])


def life_size(
    out: SetFolder = Path("runs/life-size"),
    frames: FrameCount = 4400,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Render tables of things at their usual sizes, from which the answer module learns."""
    with working():
        from spatio_robot.utils.ranks import launched_ranks
        from spatio_sim.datasets.life_size import generate_life_size

        with launched_ranks("cpu") as ranks:
            generate_life_size(out, frames, seed, ranks)
    report({"folder": str(out), "frames": frames}, as_json, [f"{frames} frames are in {out}"])


def scenes(
    out: SetFolder = DATA,
    frames: FrameCount = 6000,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Render labelled tables of cubes, balls and bowls, for a closed-vocabulary model."""
    with working():
        from spatio_sim.datasets.training_data import generate_scenes

        generate_scenes(out, frames, seed)
    report({"folder": str(out), "frames": frames}, as_json, [f"{frames} frames are in {out}"])


def questions(
    out: SetFolder = Path("runs/questions"),
    frames: FrameCount = 1000,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Render labelled table scenes, each with spatial questions and their answers."""
    with working():
        from spatio_sim.datasets.training_data import generate_questions

        generate_questions(out, frames, seed)
    lines = [f"{frames} frames and their questions are in {out}"]
    report({"folder": str(out), "frames": frames}, as_json, lines)


def tabletop(
    out: SetFolder = Path("runs/tabletop"),
    videos: Annotated[
        int, typer.Option(min=1, max=10_000, help="How many, of 18 questions each.")
    ] = 20,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Film simulated tables, with questions that spatio vsi run can ask. It is not VSI-Bench."""
    with working():
        from spatio_sim.datasets.tabletop.generate import generate_tabletop

        questions = generate_tabletop(out, videos, seed)
    result = {"folder": str(out), "questions": questions}
    report(result, as_json, [f"{questions} questions and their videos are in {out}"])
