"""Whatever is done to a good input, it is either read or refused with a SpatioError."""

import copy
import json
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from spatio_perception import Intent, Scene, SceneObject, load_image
from spatio_perception.checkpoint import locate
from spatio_perception.data.boxes import split_name
from spatio_perception.data.coco import CocoBoxes
from spatio_perception.data.marks import parse_mark
from spatio_perception.data.records import check_records
from spatio_perception.io.video import Video
from spatio_perception.language.intents import plan_of
from spatio_perception.language.text import clean_text
from spatio_perception.model.config import OpenConfig
from spatio_perception.scene.serialization import scene_from_json, scene_to_json
from spatio_perception.training.sampling import FrameWeights
from spatio_perception.vsi.parsing import PARSERS, lenient
from spatio_perception.vsi.questions import read_questions
from spatio_perception.vsi.scoring import mark
from spatio_policies.executor.agenda import Agenda
from spatio_research import fits
from spatio_robot import SO101, Plugins, SpatioError, load_arm
from spatio_robot.calibration.file import load_calibration
from spatio_robot.drivers.so101.ranges import read_ranges
from spatio_robot.utils.settings_file import read_settings, read_yaml
from spatio_sim.benchmarks.records import read_records
from spatio_sim.emulator.protocol import take_requests
from spatio_sim.rendering.video import encode_video
from spatio_sim.world.catalogue import parse_items

CONFIG = Path(__file__).parents[2] / "launch" / "config"
ODD = [
    None,
    True,
    0,
    -1,
    0.5,
    1e308,
    10**400,
    float("nan"),
    "",
    "0",
    "²",
    "\0",
    "\ud800",
    "x" * 300,
]
junk = st.recursive(
    st.sampled_from(ODD),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["data", "x"]), inner)
    ),
    max_leaves=4,
)


@pytest.fixture(params=[60, pytest.param(1200, marks=pytest.mark.thorough)])
def fuzz(request):
    return settings(max_examples=request.param, suppress_health_check=list(HealthCheck))


def marked(path):
    for row in read_questions(path, answered=True):
        for parser in (*PARSERS.values(), lenient):
            assert 0 <= mark(row, parser(row)) <= 1


def acted_on(path):
    with suppress(json.JSONDecodeError, UnicodeError):
        scene = scene_from_json(json.loads(path.read_bytes()))
        if (plan := plan_of(scene.intent)).steps:
            Agenda(plan, 0.05).next_goal(scene)


CUBE = SceneObject("cube", "red", 1.0, np.ones(3), 0.03, 0.03, 0.0, np.ones(2))
SCENE = Scene(
    0.0, "base_link", (CUBE,), {"it": (CUBE,)}, intent=Intent("lift it", "lift", "it", None)
)
QUESTION = {"id": 1, "dataset": "scannet", "scene_name": "a", "question": "?", "prediction": "2"}
DOCUMENTS = {
    "calibration": (
        load_calibration,
        {
            "image_width": 640,
            "image_height": 480,
            "camera_matrix": {"data": [500, 0, 320, 0, 500, 240, 0, 0, 1]},
            "distortion_coefficients": [0.1, 0, 0, 0, 0],
            "base_from_camera": {"translation": [0, 0, 0.5], "quaternion_xyzw": [1, 0, 0, 0]},
            "joint_offsets": dict.fromkeys(SO101.joints, 0.0),
        },
    ),
    "arm": (load_arm, yaml.safe_load((CONFIG / "example_arm.yaml").read_text())),
    "servo ranges": (
        read_ranges,
        {
            joint: {
                "id": n,
                "drive_mode": 0,
                "homing_offset": 0,
                "range_min": 300,
                "range_max": 300 + span,
            }
            for n, (joint, span) in enumerate(
                zip(SO101.joints, [2500, 2300, 2200, 2200, 3640, 1250], strict=True), 1
            )
        },
    ),
    "numeric prediction": (
        marked,
        {**QUESTION, "question_type": "object_counting", "ground_truth": "2"},
    ),
    "chosen prediction": (
        marked,
        {**QUESTION, "question_type": "route_planning", "ground_truth": "A", "options": ["A. 2"]},
    ),
    "conversation": (
        check_records,
        {
            "messages": [
                {"role": "user", "content": "<image>?"},
                {"role": "assistant", "content": "2"},
            ],
            "images": ["a.png"],
        },
    ),
    "coco": (
        CocoBoxes,
        {
            "images": [{"id": 1, "file_name": "a.png", "width": 32, "height": 32}],
            "categories": [{"id": 1, "name": "red cup"}],
            "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 9, 9]}],
        },
    ),
    "checkpoint": (
        lambda path: read_settings(OpenConfig, path),
        json.loads((locate(None) / "spatio.json").read_text()),
    ),
    "frame weights": (
        lambda path: read_settings(FrameWeights, path),
        {"format_version": 1, "data": "a", "weights": [1, 2]},
    ),
    "scene": (acted_on, json.loads(json.dumps(scene_to_json(SCENE)))),
    "episodes": (read_records, {"seed": 0, "success": True}),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("fuzz"), np.random.default_rng(0)
    pictures = rng.integers(0, 255, (4, 32, 32, 3), np.uint8)
    for suffix in ("png", "jpg", "tiff", "webp"):
        Image.fromarray(pictures[0]).save(folder / f"a.{suffix}")
    encode_video(folder / "a.mp4", pictures, (32, 32), 5)
    for name in ("example_arm.urdf", "example_arm.yaml"):
        shutil.copy(CONFIG / name, folder)
    shutil.copy(fits.shipped_path("sos_games", "everyday"), folder)
    return folder


def places(value):
    """Each container with each of its keys."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [place for key in keys for place in [(value, key), *places(value[key])]]


def damaged(data, raw):
    for _ in range(data.draw(st.integers(1, 3))):
        at, cut = (
            data.draw(st.integers(0, len(raw))),
            data.draw(st.sampled_from([0, 1, 1, 4, 10**6])),
        )
        raw = raw[:at] + data.draw(st.binary(max_size=4)) + raw[at + cut :]
    return raw


@pytest.mark.parametrize("name", DOCUMENTS)
def test_documents_with_odd_values_or_damaged_bytes(fuzz, folder, name):
    (read, good), path = DOCUMENTS[name], folder / "document"
    path.write_text(json.dumps(good) + "\n")
    read(path)

    @fuzz
    @given(st.data())
    def check(data):
        content = copy.deepcopy(good)
        parent, key = places(content)[data.draw(st.integers(0, len(places(content)) - 1))]
        how = data.draw(st.sampled_from(["replace", "replace", "remove", "damage"]))
        if how == "replace":
            parent[key] = data.draw(junk)
        elif how == "remove":
            del parent[key]
        raw = json.dumps(content).encode() + b"\n"
        path.write_bytes(damaged(data, raw) if how == "damage" else raw)
        with suppress(SpatioError):
            read(path)

    check()


def every_frame(path):
    video = Video(path)
    return video.read(range(len(video)))


@pytest.mark.parametrize(
    ("name", "read"),
    [
        *((f"a.{suffix}", load_image) for suffix in ("png", "jpg", "tiff", "webp")),
        ("a.mp4", every_frame),
        ("example_arm.urdf", lambda path: load_arm(path.with_suffix(".yaml"))),
        ("sos_games.safetensors", lambda path: fits.Fit.load("sos_games", path)),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_damaged_files(fuzz, folder, tmp_path, name, read):
    path, good = shutil.copytree(folder, tmp_path / "copy") / name, (folder / name).read_bytes()
    read(path)

    @fuzz
    @given(st.data())
    def check(data):
        path.write_bytes(damaged(data, good))
        with suppress(SpatioError):
            read(path)

    check()


PIECES = [
    "red",
    "cube",
    "bowl",
    "nhsic_index",
    "decline",
    "0.1",
    "nan",
    "1e999",
    "-",
    "9",
    "\ud800",
]


@given(
    st.lists(st.sampled_from([*PIECES, *" ,:=;"]) | st.text(max_size=2), max_size=9).map("".join)
)
@pytest.mark.parametrize(
    "read",
    [
        clean_text,
        split_name,
        lambda text: parse_items(np.random.default_rng(0), text),
        lambda text: parse_mark(f"cup={text}", 64, 64),
        lambda text: Plugins(["risk"], uncertainty=[f"nhsic_index:{text}"]),
    ],
)
def test_typed_text(read, text):
    with suppress(SpatioError):
        read(text)


@given(st.binary(max_size=40))
def test_a_servo_finds_its_packet_after_any_noise(noise):
    ping = b"\xff\xff\x01\x02\x01\xfb"
    assert (1, 1, b"") in list(take_requests(bytearray(noise + ping * 50)))


@pytest.mark.parametrize("merge", ["[{0}]", "{{<<: [{0}]}}"])
def test_yaml_that_expands_without_end_is_refused(tmp_path, merge):
    lines = [f"a{n}: &a{n} " + merge.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 12)]
    (tmp_path / "a.yaml").write_text("\n".join(["a0: &a0 {x: 1}", *lines]))
    with pytest.raises(SpatioError, match="aliases"):
        read_yaml(tmp_path / "a.yaml")
