"""``spatio ask``."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from spatio_cli.common.cameras import camera_without_arm
from spatio_cli.common.groups import AnswererOptions, PluginOptions
from spatio_cli.common.options import (
    Frames,
    Json,
    NoSpatial,
    Sampler,
)
from spatio_cli.common.output import report, working


def ask(
    files: Annotated[list[Path], typer.Argument(help="Images, or one video.")],
    question: Annotated[str, typer.Option(help="What to ask about them.")],
    as_video: Annotated[
        bool, typer.Option("--as-video", help="Take the images as a video's frames.")
    ] = False,
    max_new_tokens: Annotated[int, typer.Option(min=1, max=4096, help="The longest answer.")] = 64,
    frames: Frames = None,
    sampler: Sampler = None,
    kind: Annotated[
        str,
        typer.Option(
            "--answerer",
            help="auto: the module for what it was taught, and else the backbone. module or base: "
            "always that one. scene: measure the objects.",
        ),
    ] = "auto",
    camera: Annotated[
        Path | None, typer.Option(help="A calibration, for the scene answerer.")
    ] = None,
    no_spatial: NoSpatial = False,
    *,
    modules: PluginOptions,
    models: AnswererOptions,
    as_json: Json = False,
) -> None:
    """Answer a question about pictures or a video."""
    with working():
        from spatio_perception import load_answerer
        from spatio_perception.answering.answerer import check_question, details_of
        from spatio_perception.answering.files import open_media
        from spatio_perception.io.video import Video, check_sampling
        from spatio_perception.slots import ANSWERING
        from spatio_robot import Plugins

        check_question(question)
        check_sampling(sampler, frames)
        media, indices = open_media(files, as_video), None
        answerer = load_answerer(
            models.model,
            models.device,
            models.dtype,
            not no_spatial,
            kind=kind,
            camera=camera_without_arm(camera),
            plugins=Plugins(ANSWERING, **asdict(modules)),
        )
        if isinstance(media, Video):
            indices = media.sample(sampler or answerer.sampler, frames or answerer.frames)
            media = media.read(indices)
        text, prompt, spatial = answer = answerer.answer(media, [question], max_new_tokens)[0]
    result = {"answer": text, "prompt": prompt, "frame_indices": indices, **answerer.identity}
    result |= {"spatial": spatial, **details_of(answer)}
    details = [f"  {name}: {value}" for name, value in details_of(answer).items()]
    report(result, as_json, [*text.splitlines(), *details])
