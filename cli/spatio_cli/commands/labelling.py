"""``spatio data label``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from spatio_cli.common.cameras import camera_without_arm
from spatio_cli.common.options import Device, Json
from spatio_cli.common.output import report, say, working

DepthTeacher = Annotated[
    str | None,
    typer.Option(
        help="A Depth Anything V2 (a hub id or a folder), Depth Anything 3's results.npz, or none. "
        "Default: V2 Small, which is under Apache-2.0."
    ),
]
Names = Annotated[
    list[str] | None,
    typer.Option(
        "--name", help='A thing to detect, as "red cup", or "ours=the detector\'s". Repeatable.'
    ),
]
DetectorName = Annotated[
    str | None, typer.Option(help="Any transformers detector. Default with --name: OWL-ViT.")
]
Threshold = Annotated[
    float | None, typer.Option(min=0.001, max=1, help="The detector's least score.")
]
Coco = Annotated[
    Path | None, typer.Option(help="A COCO file with the boxes, in place of a detector.")
]
Containers = Annotated[
    list[str] | None,
    typer.Option("--container", help="A kind that things are put into. Repeatable."),
]


def label(
    source: Annotated[
        Path,
        typer.Argument(
            help="An image folder, a video, a LeRobot data set, a ROS 2 bag, conversation JSON Lines, "
            "or Depth Anything 3's results.npz."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the set. The same one resumes.")] = Path(
        "runs/labels"
    ),
    frames: Annotated[
        int, typer.Option(min=1, max=1_000_000, help="At most so many, evenly spaced.")
    ] = 2000,
    camera: Annotated[
        Path | None, typer.Option(help="A calibration. With a pose, depth is aligned to the table.")
    ] = None,
    stream: Annotated[str | None, typer.Option(help="A bag's topic, or a LeRobot feature.")] = None,
    depth_stream: Annotated[
        str | None, typer.Option(help="A depth sensor's, registered to the pictures.")
    ] = None,
    depth_teacher: DepthTeacher = None,
    metric: Annotated[bool, typer.Option("--metric", help="The results.npz is in metres.")] = False,
    token_teacher: Annotated[
        str | None,
        typer.Option(help="A DINOv2. Default: the depth teacher's features, if it has any."),
    ] = None,
    names: Names = None,
    detector: DetectorName = None,
    threshold: Threshold = None,
    coco: Coco = None,
    marks: Annotated[
        list[str] | None,
        typer.Option(
            "--mark",
            help="NAME=LEFT,TOP,RIGHT,BOTTOM in the first frame of a static scene, "
            "or NAME, to drag its box in a window. Repeatable.",
        ),
    ] = None,
    containers: Containers = None,
    masks: Annotated[
        bool,
        typer.Option(
            "--masks", help="Outline every object with OWL-ViT and SAM 2, for the default model."
        ),
    ] = False,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Store pseudo-labels for your own footage."""
    with working():
        from spatio_perception.data.dataset import Dataset
        from spatio_perception.data.footage import Choice
        from spatio_perception.data.labelling import label_footage
        from spatio_perception.data.masks import DEFAULT_MASK_TEACHER
        from spatio_perception.data.preview import write_preview
        from spatio_perception.data.sources import open_footage
        from spatio_perception.data.teacher_choice import TeacherChoice
        from spatio_robot.utils.ranks import launched_ranks

        from spatio_cli.common.marking import complete_marks

        footage = open_footage(
            source, Choice(frames, stream, depth_stream), camera_without_arm(camera)
        )
        if (boxes := complete_marks(marks or [], footage)) != (marks or []):
            say("To resume, give: " + " ".join(f"--mark {mark!r}" for mark in boxes))
        depth = depth_teacher or (str(source) if source.suffix.lower() == ".npz" else None)
        choice = TeacherChoice(
            depth,
            metric,
            token_teacher,
            detector,
            names or [],
            threshold,
            coco,
            boxes,
            containers or [],
            DEFAULT_MASK_TEACHER if masks else None,
        )
        with launched_ranks(device) as ranks:
            result = label_footage(footage, out, choice.load(footage, ranks.device(device)), ranks)
        if not ranks.is_first:
            return
        write_preview(Dataset(out), out / "preview.png")
    result["preview"] = str(out / "preview.png")
    report(
        result,
        as_json,
        [
            *label_lines(result),
            f"Look at {result['preview']}, and then: spatio train --from shipped --data {out}",
        ],
    )


def label_lines(summary: dict[str, Any]) -> list[str]:
    depth, objects = (
        ", ".join(f"{count} {name}" for name, count in summary[key].items()) or "none"
        for key in ("depth", "objects")
    )
    return [
        f"{summary['frames']} frames are in {summary['folder']}",
        f"Depth: {depth}",
        f"Objects: {objects}",
        *(
            f"Warning: no {name} was found, so a model will learn not to see one."
            for name in summary["never_found"]
        ),
    ]
