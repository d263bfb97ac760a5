"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

MAX_SEED = 2**32 - 1
TABLETOP = "tabletop-0.2"

TASKS = "lift, place, stack, relation, sort, obstacle, moving, everyday or chores"
PROMPT = 'Type an instruction, "stop" at any time, or "quit".'

Stream = Annotated[
    bool, typer.Option(help="Encode only what changed. Without it, each look is a full pass.")
]
Depths = Annotated[
    list[Path] | None,
    typer.Option(
        help="A depth sensor's 16-bit PNG in millimetres, or float .npy in metres. One for each image."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document, and nothing else.")]
Model = Annotated[
    str | None,
    typer.Option(help="A checkpoint's folder or hub id, or the shipped everyday or tabletop-0.2."),
]
TabletopModel = Annotated[
    str, typer.Option("--model", help="A checkpoint's folder or hub id, or shipped weights.")
]
Detector = Annotated[
    str | None,
    typer.Option(
        help="Where boxes and masks come from: spatiolm, owlvit, sam or a transformers "
        "detector's hub id, joined by +. Default: spatiolm+owlvit."
    ),
]
ParserName = Annotated[
    str | None,
    typer.Option(
        "--parser",
        help="An OpenAI-compatible URL#MODEL, or a folder from spatio train-parser. "
        "Default: the shipped parser.",
    ),
]
Interactive = Annotated[
    bool, typer.Option("--interactive", help="Take one instruction after another, a line each.")
]
ArmName = Annotated[str, typer.Option("--arm", help="so101, panda, ur5e, or an arm's YAML file.")]
Sensor = Annotated[str, typer.Option(help="rgb, or rgbd for a simulated depth camera.")]
Cameras = Annotated[
    str, typer.Option(help="fixed, wrist (a simulated camera beside the gripper), or both.")
]
LibraryFolder = Annotated[
    Path | None, typer.Option("--library", help="A folder of your own OBJ, STL or MJCF objects.")
]
Split = Annotated[str | None, typer.Option(help="Use only this split of the library.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Dtype = Annotated[
    str, typer.Option(help="The backbone's precision: auto, native, float32, bfloat16 or float16.")
]
Seed = Annotated[
    int, typer.Option(min=0, max=MAX_SEED, help="The random seed; for a benchmark, the first.")
]
AnyModel = Annotated[
    str | None,
    typer.Option(
        "--model",
        help="A folder or hub id (Spatio, SmolVLM2, InternVL or SpatioLM), or an OpenAI-compatible "
        "URL#NAME. Default: the shipped weights.",
    ),
]
Effort = Annotated[float, typer.Option(min=0.001, max=100, help="Multiplies every stage's epochs.")]
Table = Annotated[
    str, typer.Option("--table", help="random, or workshop: the table that arm adapt rehearses on.")
]
PolicyName = Annotated[
    str, typer.Option("--policy", help="skills, learned, or a folder from spatio policy train.")
]
Hard = Annotated[
    bool, typer.Option("--hard", help="Add clutter, occlusion, dim light and odd views.")
]
Rerun = Annotated[bool, typer.Option("--rerun", help="Stream the run to a new Rerun viewer.")]
RerunTo = Annotated[
    str | None, typer.Option(help="Or to a new .rrd file, or to rerun+http://HOST:9876/proxy.")
]
_MODULE = "NAME[:key=value,...]; see spatio modules list. Repeatable."
Uncertainty = Annotated[list[str] | None, typer.Option(help=_MODULE)]
Modules = Annotated[
    list[str] | None,
    typer.Option(help='"recommended" for those that won, or a module of any kind. Repeatable.'),
]
Router = Annotated[list[str] | None, typer.Option(help=_MODULE)]
PlannerName = Annotated[list[str] | None, typer.Option("--planner", help=_MODULE)]
Adapter = Annotated[list[str] | None, typer.Option(help=_MODULE)]
NoSpatial = Annotated[bool, typer.Option("--no-spatial", help="Switch the SV module off.")]
Frames = Annotated[
    int | None, typer.Option(help="How many of a video's frames. Default: the model's own.")
]
Sampler = Annotated[
    str | None, typer.Option(help="uniform, centres or each-second. Default: the model's own.")
]
