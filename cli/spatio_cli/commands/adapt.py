"""``spatio arm adapt``."""

from __future__ import annotations

import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spatio_cli.commands.arm import CALIBRATION, CalibrationFile, WebcamName
from spatio_cli.commands.labelling import (
    Coco,
    Containers,
    DepthTeacher,
    DetectorName,
    Names,
    Threshold,
    label_lines,
)
from spatio_cli.common.cameras import check_fixed
from spatio_cli.common.groups import ModelOptions
from spatio_cli.common.options import TABLETOP, Effort, Json, Seed
from spatio_cli.common.output import report, say, table, working

if TYPE_CHECKING:
    from spatio_perception.data.teacher_choice import TeacherChoice
    from spatio_perception.training.adaptation import Table

_BETWEEN_PICTURES = 0.4  # seconds
_MEASURES = {
    "depth_abs_rel": "depth AbsRel",
    "objects_found": "objects found",
    "familiar": "frames familiar",
}


def adapt(
    names: Names = None,
    containers: Containers = None,
    frames: Annotated[int, typer.Option(min=20, max=5000, help="How many to capture.")] = 300,
    out: Annotated[Path, typer.Option(help="The folder for the run. The same one resumes.")] = Path(
        "runs/adapt"
    ),
    webcam: WebcamName = "/dev/video0",
    calibration: CalibrationFile = None,
    depth_teacher: DepthTeacher = None,
    detector: DetectorName = None,
    threshold: Threshold = None,
    coco: Coco = None,
    rehearse: Annotated[
        bool,
        typer.Option("--rehearse", help="Adapt to the simulated workshop, with stand-in teachers."),
    ] = False,
    seed: Seed = 0,
    effort: Effort = 1.0,
    *,
    models: ModelOptions,
    as_json: Json = False,
) -> None:
    """Improve the model on your own table and camera. It is optional. The arm is not moved."""
    with working():
        from spatio_perception import checkpoint
        from spatio_perception.data.masks import DEFAULT_MASK_TEACHER
        from spatio_perception.data.teacher_choice import TeacherChoice
        from spatio_perception.model.config import OpenConfig
        from spatio_perception.training import adaptation
        from spatio_perception.training.recipe import Recipe
        from spatio_perception.training.stages import Compute
        from spatio_robot import SpatioError

        choice = TeacherChoice(
            depth_teacher,
            detector=detector,
            names=names or (),
            threshold=threshold,
            coco=coco,
            containers=containers or (),
        )
        if rehearse and (choice != TeacherChoice() or calibration):
            raise SpatioError("--rehearse brings its own camera and teachers. Name no others.")
        is_named = bool(names or detector or coco)
        start = checkpoint.locate(models.model or (TABLETOP if is_named else None))
        is_open = isinstance(checkpoint.read_config(start), OpenConfig)
        if is_open and is_named:
            raise SpatioError("This model needs no names. Leave out --name, --detector and --coco.")
        if not (is_open or is_named or rehearse):
            raise SpatioError(
                'Say what is on the table, as in --name "red cup" --name bowl --container bowl.'
            )
        choice = replace(choice, masks=DEFAULT_MASK_TEACHER if is_open else None)
        own = (
            _workshop(frames, seed, is_open)
            if rehearse
            else _real_table(frames, calibration or CALIBRATION, webcam, choice, models.device)
        )
        recipe = Recipe.open() if is_open else Recipe()
        result = adaptation.adapt(
            own,
            start,
            out,
            recipe.for_fine_tuning().scaled(effort),
            Compute(models.device, models.dtype),
        )
    rows = [
        [
            name,
            *(
                "unknown" if result[when][key] is None else f"{result[when][key]:.3f}"
                for when in ("before", "after")
            ),
        ]
        for key, name in _MEASURES.items()
    ]
    lines = [
        *label_lines(result["labels"]),
        *table([[f"{result['held_out_frames']} held-out frames", "before", "after"], *rows]),
        f"Check the labels in {result['preview']}, and then use --model {result['model']}",
    ]
    report(result | {"emulated": rehearse}, as_json, lines)


def _workshop(frames: int, seed: int, with_masks: bool) -> Table:
    from spatio_perception.training.adaptation import Table
    from spatio_sim.emulator.owner import Owner
    from spatio_sim.world.workshop import CAMERA

    owner = Owner(seed)
    return Table(
        CAMERA,
        frames,
        partial(owner.capture, frames=frames),
        owner.mask_teachers if with_masks else owner.teachers,
    )


def _real_table(
    frames: int, calibration: Path, webcam: str, choice: TeacherChoice, device: str
) -> Table:
    import numpy as np
    from spatio_perception.data.capture import capture_frames, is_captured
    from spatio_perception.training.adaptation import Table
    from spatio_robot import load_camera
    from spatio_robot.drivers.webcam import Webcam

    camera = load_camera(calibration)
    check_fixed(camera, calibration, "adapting")

    def capture(folder: Path) -> None:
        if is_captured(folder, frames):
            return
        # A teacher that cannot be had should fail now, and not after the owner's work.
        replace(choice, coco=None).load(None, device)
        with closing(Webcam.open(webcam, (camera.width, camera.height))) as opened:
            say(
                "Move some objects, take your hands out of the picture, and wait for the count. "
                "Now and then pose the released arm too."
            )

            def picture(_: int) -> np.ndarray:
                time.sleep(_BETWEEN_PICTURES)
                return opened.capture().image

            capture_frames(folder, frames, picture, lambda kept: say(f"\a{kept} of {frames}"))

    return Table(camera, frames, capture, partial(choice.load, device=device))
