"""``spatio perceive``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from spatio_cli.options import Device, Dtype, Json, Model
from spatio_cli.output import report, working


def perceive(
    images: Annotated[list[Path], typer.Argument(help="Image files.")],
    camera: Annotated[
        Path | None, typer.Option(help="A ROS camera_info YAML, optionally with base_from_camera.")
    ] = None,
    find: Annotated[
        list[str] | None,
        typer.Option(help='A phrase to look for, such as "the red cube". Repeatable.'),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("runs"),
    model: Model = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    as_json: Json = False,
) -> None:
    """Write each image's depth, point cloud and overlay, and find objects in it."""
    with working():
        from spatio_perception import Perceiver
        from spatio_perception.io.export import check_images, perceive_file
        from spatio_perception.language.text import clean_text
        from spatio_robot import load_camera

        for phrase in find or ():
            clean_text(phrase)
        calibration = load_camera(camera) if camera else None
        check_images(images, calibration)
        out.mkdir(parents=True, exist_ok=True)
        perceiver = Perceiver.load(model, device, dtype)
        results = [
            perceive_file(perceiver, image, calibration, find or (), out) for image in images
        ]
    report(results, as_json, [line for result in results for line in _describe(result)])


def _describe(result: dict[str, Any]) -> list[str]:
    lines = [result["image"]]
    if not result["familiar"]:
        lines.append("  warning: this is unlike the pictures that the model was trained on")
    for found in result["objects"]:
        if found["found"]:
            position = ", ".join(f"{value:.3f}" for value in found["position"])
            lines.append(
                f"  {found['query']}: ({position}) m in {found['frame']}, confidence {found['confidence']:.2f}"
            )
        else:
            lines.append(f"  {found['query']}: not found")
    return lines + [f"  {name}: {result[name]}" for name in ("depth", "cloud", "overlay")]
