"""Writes the files in 0.2/, by running release 0.2. README.md has the command."""

import contextlib
import io
import json
import os
import shutil
import sys
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from unittest import mock

import cv2
import gymnasium
import numpy as np
import readings
import surface
import tiny_models
import tomllib
import torch
import yaml
from safetensors.torch import load_file, save_file
from spatio_cli import main
from spatio_perception import Perceiver, checkpoint
from spatio_perception.data.dataset import Dataset
from spatio_perception.images import save_image
from spatio_perception.model.config import ModelConfig
from spatio_perception.model.instances import SLOTS
from spatio_perception.model.spatiolm import SpatioLM
from spatio_perception.scene_json import scene_from_json, scene_to_json
from spatio_perception.training.sampling import FrameWeights, set_identity
from spatio_policies.learned.checkpoint import save_head
from spatio_policies.learned.config import HeadConfig
from spatio_policies.learned.head import ActionHead
from spatio_policies.recording.columns import SPATIO_ARM, Columns, to_action
from spatio_policies.recording.dataset import open_recording
from spatio_research.fits import Fit
from spatio_robot import SO101, load_camera
from spatio_robot.calibration.file import Calibration, save_calibration
from spatio_robot.camera_file import save_camera
from spatio_sim.catalogue import COLOURS, CONTAINERS, KINDS
from spatio_sim.demo import demo_episode
from spatio_sim.demonstrations import IMAGE_SIZE
from spatio_sim.video import encode_video
from spatio_sim.world import World

OUT = Path(__file__).resolve().parent / "0.2"
TREE = Path(checkpoint.__file__).parents[3]
PACKAGES = ("spatio_robot", "spatio_perception", "spatio_policies", "spatio_sim", "spatio_cli")
HANDED = (
    "goals.Goal",
    "course.Course",
    "course.STATIONS",
    "presets.GraspPreset",
    "presets.PRESETS",
)
LEROBOT = (
    "spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig",
    "spatio_policies.lerobot_plugin.modeling_spatio.SpatioPolicy",
    "spatio_policies.lerobot_plugin.processor_spatio.make_spatio_pre_post_processors",
    "spatio_sim.lerobot_plugin.environment.SpatioEnvConfig",
    "spatio_sim.lerobot_plugin.environment.CalibratedEnv",
)
# These are keyed by what happened, and not by a name that a program could rely on.
VARYING = (
    "matches.the red",
    "matches.the green",
    "failures.",
    "stages.heads.",
    "spatiolm.held_out.",
)
IN_ROWS = (
    "python",
    "lerobot",
    "launch",
    "checkpoint",
    "tabletop",
    "scene",
    "training_set",
    "policy",
)


def write_yaml(name, content):
    text = "".join(
        yaml.safe_dump(
            {part: value},
            default_flow_style=None if part in IN_ROWS else False,
            sort_keys=False,
            width=100,
        )
        for part, value in content.items()
    )
    (OUT / name).write_text(f"# Written by release 0.2 (commit 29b0e26). Do not edit.\n{text}")


def run(words):
    """Returns a command's JSON. In 0.2 the shipped weights had no name, so their folder is given."""
    given = [str(checkpoint.SHIPPED) if word == "tabletop-0.2" else word for word in words.split()]
    with (
        mock.patch.object(sys, "argv", ["spatio", *given, "--json"]),
        contextlib.redirect_stdout(io.StringIO()) as printed,
        contextlib.suppress(SystemExit),
    ):
        main()
    return json.loads(printed.getvalue())


def names():
    public = [f"{package}.{name}" for package in PACKAGES for name in resolve_name(package).__all__]
    for slots in ("spatio_perception.slots", "spatio_policies.slots"):
        public += [
            f"{slots}.{name}"
            for name, value in vars(resolve_name(slots)).items()
            if name[0] != "_"
            and (isinstance(value, tuple) or getattr(value, "__module__", None) == slots)
        ]
    public += [f"spatio_policies.{name}" for name in HANDED]
    for part in ("gripper", "workspace"):
        public += [f"spatio_robot.SO101.{part}.{name}" for name in vars(getattr(SO101, part))]
    project = tomllib.loads((TREE / "pyproject.toml").read_text())["project"]
    groups = {"console_scripts": project["scripts"], **project["entry-points"]}
    return {
        "python": {name: surface.describe(name) for name in public},
        "lerobot": {name: surface.describe(name) for name in LEROBOT},
        "environments": [name for name in gymnasium.registry if name.startswith("spatio/")],
        "entry_points": {group: list(entries) for group, entries in groups.items()},
        "modules": {
            name: surface.module_options(resolve_name(target))
            for name, target in groups["spatio.modules"].items()
        },
        "commands": surface.commands(),
        "launch": {
            file.name: surface.launch_arguments(file)
            for file in sorted((TREE / "launch").glob("*.launch.py"))
        },
    }


def scramble(tensors, rng, least=0.03):
    """Fills weights with a short random pattern, so that none is zero and all compress well."""
    for tensor in (tensor for tensor in tensors if tensor.numel() > 1):
        pattern = torch.tensor(np.resize(rng.standard_normal(53), tensor.shape))
        tensor.data.copy_(tensor.mean() + pattern * max(float(tensor.std()), least))


@torch.no_grad()
def store_checkpoint(rng):
    file = tiny_models.smolvlm(Path("backbone")) / "model.safetensors"
    weights = {name: tensor.clone() for name, tensor in load_file(file).items()}
    scramble(weights.values(), rng, 0.1)
    save_file({name: tensor.half() for name, tensor in weights.items()}, file, {"format": "pt"})
    config = ModelConfig(
        backbone="backbone",
        image_size=64,
        encoder_depths=(1, 2),
        taps=(1, 2, 3, 4),
        sv_width=16,
        sv_heads=2,
        skip_width=16,
        head_width=32,
        text_depth=2,
        kinds=KINDS,
        colours=COLOURS,
        containers=CONTAINERS,
        answers=("any",),
    )
    model = SpatioLM(checkpoint.load_backbone("backbone", "cpu"), config).eval()
    scramble(model.parameters(), rng)
    # Random weights are unsure everywhere. The presence is made steep at the widest gap among its
    # highest values, so that a few objects are found, and rounding cannot change which.
    head, logits = model.heads.instances, []
    head.register_forward_hook(lambda _, __, output: logits.append(output[0].presence))
    readings.look(Perceiver(model))
    best = logits[0].flatten().topk(8).values[2:]
    gap, index = (-best.diff()).max(0)
    gain, cut = 8 / gap, best[index] - gap / 2
    head.output.weight.view(SLOTS, -1, head.output.in_channels)[:, 0] *= gain
    bias = head.output.bias.view(SLOTS, -1)
    bias[:, 0] = (bias[:, 0] - 4 - cut) * gain + 4  # the head subtracts 4
    checkpoint.save_checkpoint(model, Path("checkpoint"))
    assert 2 <= len(readings.checkpoint()["objects"]) <= 8


@torch.no_grad()
def store_policy(scene, rng):
    cells, cell_width = scene.features["spatiolm"].shape
    config = HeadConfig(
        features="spatiolm",
        model=scene.model,
        robot=SPATIO_ARM,
        fps=30,
        state_size=6,
        action_size=6,
        positional=True,
        refresh=3,
        cells=cells,
        cell_width=cell_width,
        word_width=len(scene.features["words"]),
        width=16,
        longest=0.3,
        sentences=(readings.INSTRUCTION,),
    )
    head = ActionHead(config)
    scramble(head.parameters(), rng)
    ready = np.array(SO101.ready, np.float32)
    head.set_ranges("state", torch.tensor(ready), torch.full((6,), 0.5))
    head.set_ranges("action", torch.tensor(to_action(ready)), torch.full((6,), 0.2))
    save_head(head, Path("policy"))


def store_training_set():
    """Renders the set, and then shrinks its pictures and depth maps."""
    run(readings.COMMANDS["data questions"])
    stored = Dataset(Path("set"))
    for index in range(4):
        labels, image = stored.labels(index), stored.image(index)
        size = image.shape[1] // 4, image.shape[0] // 4
        depth = replace(labels.depth, values=labels.depth.values[::4, ::4])
        small = replace(labels, camera=labels.camera.resized(*size), depth=depth)
        stored.write_frame(index, cv2.resize(image, size, interpolation=cv2.INTER_AREA), small)
    FrameWeights(data=set_identity(stored), weights=[1, 2, 4, 1]).save(Path("frame-weights.json"))


def store_demonstrations(camera):
    with open_recording(Path("demonstrations"), Columns.of_arm(IMAGE_SIZE)) as recording:
        for episode in range(2):
            picture = np.full((*IMAGE_SIZE[::-1], 3), 80 + 60 * episode, np.uint8)
            with recording.take() as take:
                for joints in np.linspace(SO101.home, SO101.ready, 12):
                    take.add(picture, joints, to_action(joints))
                lens = camera.resized(*IMAGE_SIZE)
                recording.keep(take, f"lift/0/{episode}", "pick up the red cube", lens)


def store_questions(picture):
    rows = []
    for name, step in (("first", 1), ("second", -1)):
        frame = cv2.resize(picture[:, ::step], (64, 48), interpolation=cv2.INTER_AREA)
        encode_video(Path(f"questions/tabletop/{name}.mp4"), [frame] * 4, (64, 48), 2)
        video = {"dataset": "tabletop", "scene_name": name}
        counting = {"question_type": "object_counting", "question": "How many bowls are there?"}
        nearest = {"question_type": "object_rel_distance", "question": "Which is nearest?"}
        rows.append({**video, **counting, "ground_truth": "1"})
        rows.append({**video, **nearest, "options": ["A. bowl", "B. ball"], "ground_truth": "A"})
    lines = (json.dumps({"id": number, **row}) + "\n" for number, row in enumerate(rows))
    Path("questions/test.jsonl").write_text("".join(lines))


def store_files():
    """Makes one of each format in the current folder. Returns the shipped weights' perception."""
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    layout = demo_episode(None, None, None, 0).layout
    with contextlib.closing(World(layout)) as world:
        picture = cv2.resize(world.photograph(), (320, 240), interpolation=cv2.INTER_AREA)
    save_image(Path("table.jpg"), picture, quality=95, subsampling=0)
    save_camera(Path("camera.yaml"), layout.camera.resized(320, 240))
    lens = replace(layout.camera, distortion=(-0.1, 0.02, 0.001, -0.002, 0.0), table_height=-0.01)
    offsets = (0.01, 0.02, -0.03, 0.04, -1.5, 0.0)
    save_calibration(Path("calibration.yaml"), Calibration(lens, offsets, "3fa1c0d29b7e"))
    for name in ("example_arm.yaml", "example_arm.urdf"):
        shutil.copyfile(TREE / "launch/config" / name, name)

    seen = readings.look(Perceiver.load(None, "cpu", "float32"), ("spatiolm", "words"))
    first, *others = seen.scene.objects
    doubted = replace(first, region=first.position + np.eye(3) / 100, candidates=("red cube",))
    features = {"words": seen.scene.features["words"]}
    scene = replace(seen.scene, stamp=12.5, objects=(doubted, *others), features=features)
    Path("scene.json").write_text(json.dumps(scene_to_json(scene)))
    # Its order is reversed, so that it cannot be mistaken for the fit that is shipped.
    fit = Fit.load("cclrec", None)
    replace(fit, arrays={"scores": -fit.arrays["scores"]}).save(Path("fit.safetensors"))

    store_checkpoint(rng)
    store_policy(seen.scene, rng)
    store_training_set()
    store_demonstrations(load_camera("camera.yaml"))
    store_questions(picture)
    # The long jobs stop short, so that the tests have something to resume.
    run(readings.COMMANDS["bench sim"].replace("--episodes 2", "--episodes 1"))
    run(readings.COMMANDS["bench sim, oracle"])
    run(readings.COMMANDS["vsi run"] + " --limit 2")
    return seen


def pack():
    with tarfile.open(OUT / "files.tar.xz", "w:xz") as archive:
        for file in sorted(Path().rglob("[!.]*")):
            if file.is_file():
                content, entry = file.read_bytes(), tarfile.TarInfo(str(file))
                for folder in (Path.cwd(), TREE, OUT.parents[2], sys.prefix):
                    assert os.fsencode(folder) not in content, f"{file} names {folder}"
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))


def record():
    for package in (*PACKAGES, "spatio_research", "tiny_models"):
        assert TREE in Path(resolve_name(package).__file__).parents, f"{package} is not 0.2's"
    seen = store_files()
    pack()
    stored = json.loads(Path("scene.json").read_text())
    steps = readings.policy_steps(seen.scene)
    values = {reading.__name__: reading() for reading in readings.STORED}
    values |= {
        "tabletop": readings.perception_values(seen),
        "scene": readings.whole_scene(scene_from_json(stored)),
        "module_fit": readings.module_fit(scene_from_json(stored)),
        "policy": readings.plain([joints for doing, joints in steps if "learnt" in doing]),
    }
    results = {name: run(words) for name, words in readings.COMMANDS.items()}
    rows = Path("vsi/predictions.jsonl").read_text().splitlines()
    values |= {
        "answer": results["ask"]["answer"],
        "predictions": [json.loads(row)["prediction"] for row in rows],
    }
    keys = {
        name: [key for key in surface.json_keys(result) if not key.startswith(VARYING)]
        for name, result in {"scene": stored, **results}.items()
    }
    write_yaml("values.yaml", values)
    write_yaml("surface.yaml", {**names(), "json": keys})


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        record()
