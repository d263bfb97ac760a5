"""``spatio ask``."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from spatio_cli.common.cameras import camera_without_arm
from spatio_cli.common.groups import AnswererOptions, PluginOptions
from spatio_cli.common.options import (
    Depths,
    Frames,
    Json,
    NoSpatial,
    Sampler,
)
from spatio_cli.common.output import module_lines, report, working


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
            help="auto: whichever of the others suits the question. scene: measure the objects. "
            "module: the backbone with the SV module on. base: the backbone alone.",
        ),
    ] = "auto",
    point: Annotated[
        list[str] | None,
        typer.Option(
            help="A=U,V marks point A, U pixels from the left and V from the top. Add @2 for the "
            "second picture. Repeatable."
        ),
    ] = None,
    camera: Annotated[
        list[Path] | None,
        typer.Option(help="A calibration to measure with: one for all the pictures, or one each."),
    ] = None,
    depth: Depths = None,
    poses: Annotated[
        Path | None,
        typer.Option(help="A moving camera's poses, as lines of time x y z qx qy qz qw."),
    ] = None,
    marked: Annotated[
        Path | None, typer.Option(help="A new PNG file, to see where the points were marked.")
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
        from spatio_perception.answering.files import open_media, parse_points, with_geometry
        from spatio_perception.answering.survey import MAX_VIEWS
        from spatio_perception.io.points import save_marked
        from spatio_perception.io.video import Video, check_sampling
        from spatio_perception.loading import check_measuring
        from spatio_perception.model.shipped import choose_model
        from spatio_perception.slots import ANSWERING
        from spatio_robot import Plugins, SpatioError, load_camera

        check_question(question)
        check_sampling(sampler, frames)
        media, indices, points = open_media(files, as_video), None, parse_points(point or ())
        plugins = Plugins(ANSWERING, **asdict(modules))
        read = load_camera if poses else camera_without_arm
        cameras = [own for path in camera or () if (own := read(path))]
        if cameras or depth or poses:
            check_measuring(choose_model(models.model, plugins), "base" if no_spatial else kind)
        if marked and not points:
            raise SpatioError("--marked needs a --point.")
        if not isinstance(media, Video):
            media = with_geometry(media, cameras, depth or (), poses, False).with_points(points)
            if marked:
                save_marked(
                    marked,
                    [media.images[row] for row in sorted({p.image for p in points.values()})],
                )
        elif points:
            raise SpatioError("Points are marked on stills. Save the video's frames as images.")
        answerer = load_answerer(
            models.model,
            models.device,
            models.dtype,
            not no_spatial,
            kind=kind,
            plugins=plugins,
        )
        if isinstance(media, Video):
            usual = max(answerer.frames, MAX_VIEWS if poses else 1)
            indices = media.sample(sampler or answerer.sampler, frames or usual)
            media = with_geometry(media.read(indices), cameras, depth or (), poses, True)
        text, prompt, spatial = answer = answerer.answer(media, [question], max_new_tokens)[0]
    result = {"answer": text, "prompt": prompt, "frame_indices": indices, **answerer.identity}
    result |= {"spatial": spatial, **details_of(answer)}
    details = [
        f"  {name.replace('answered_by', 'answered by')}: {value}"
        for name, value in details_of(answer).items()
    ]
    result["modules"] = plugins.notes()
    report(result, as_json, [*text.splitlines(), *details, *module_lines(plugins.notes())])
