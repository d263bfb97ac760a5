"""``spatio perceive``."""

from __future__ import annotations

from dataclasses import asdict
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

import typer

from spatio_cli.common.cameras import camera_without_arm
from spatio_cli.common.groups import DetectorOptions, PluginOptions
from spatio_cli.common.options import Depths, Json
from spatio_cli.common.output import module_lines, report, working


def perceive(
    images: Annotated[list[Path], typer.Argument(help="Image files.")],
    camera: Annotated[
        Path | None, typer.Option(help="A ROS camera_info YAML, optionally with base_from_camera.")
    ] = None,
    find: Annotated[
        list[str] | None,
        typer.Option(help='A phrase to look for, such as "the blue mug". Repeatable.'),
    ] = None,
    depth: Depths = None,
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("runs"),
    *,
    modules: PluginOptions,
    models: DetectorOptions,
    as_json: Json = False,
) -> None:
    """Write each image's depth, point cloud and overlay, and find objects in it."""
    with working():
        from spatio_perception.export import check_images, perceive_file
        from spatio_perception.language.text import clean_text
        from spatio_perception.model.shipped import choose_model
        from spatio_perception.slots import SEEING
        from spatio_robot import Plugins

        plugins = Plugins(SEEING, **asdict(modules))
        for phrase in find or ():
            clean_text(phrase)
        calibration = camera_without_arm(camera)
        check_images(images, calibration, depth or ())
        out.mkdir(parents=True, exist_ok=True)
        perceiver = models.load(choose_model(models.model, plugins)).plug_in(plugins)
        results = [
            perceive_file(perceiver, image, calibration, find or (), out, sensor)
            for image, sensor in zip_longest(images, depth or ())
        ]
    report(results, as_json, [line for result in results for line in _describe(result)])


def _describe(result: dict[str, Any]) -> list[str]:
    lines = [result["image"]]
    if not result["familiar"]:
        lines.append(f"  warning: {result['doubt']}")
    seen = ", ".join(thing["label"] for thing in result["all_objects"])
    lines.append(f"  seen: {seen or 'no objects'}")
    for found in result["objects"]:
        if found["ambiguous"]:
            lines.append(f"  {found['query']}: ambiguous, as {len(found['instances'])} things fit")
        elif found["found"]:
            size = " x ".join(f"{100 * side:.1f}" for side in found["size"])
            position = ", ".join(f"{value:.3f}" for value in found["position"])
            lines.append(
                f"  {found['query']}: ({position}) m in {found['frame']}, {size} cm, "
                f"confidence {found['confidence']:.2f}"
            )
        else:
            lines.append(f"  {found['query']}: not found")
    lines += [f"  {line}" for line in module_lines(result["modules"])]
    return lines + [f"  {name}: {result[name]}" for name in ("depth", "cloud", "overlay")]
