"""The default weights, with their real encoders and SigLIP."""

import json
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
import skimage.data
from scipy.spatial.transform import Rotation
from spatio_perception import Perceiver, load_image
from spatio_perception.checkpoint import locate
from spatio_perception.detection import finder
from spatio_perception.io.images import save_image
from spatio_perception.model.shipped import TABLETOP
from spatio_policies import PolicyFactory
from spatio_policies.learned.checkpoint import SHIPPED, load_head
from spatio_research.fits import shipped_path
from spatio_robot import Plugins, Pose
from spatio_robot.geometry.camera_file import save_camera
from spatio_sim.demo import demo_episode
from spatio_sim.world.world import World

PUT = "put the banana in the bowl"


@pytest.fixture(scope="module")
def table():
    layout = demo_episode(PUT, None, "banana, bowl, red cube, red cube, blue mug", 0).layout
    with closing(World(layout)) as world:
        return layout, world.photograph(), world.render()[1]


@pytest.fixture
def run(command, everyday, monkeypatch):
    monkeypatch.setattr(Perceiver, "load", lambda *_: everyday)
    return command


def test_the_weights_fit_their_allowance():
    assert sum(path.stat().st_size for path in locate(None).iterdir()) <= 20e6


def test_things_are_found_by_name_and_named_once(everyday, table, monkeypatch):
    (layout, image, depth), stream = table, everyday.stream()
    present = {"the banana": 0, "bowl": 1, "a blue mug": 4, "the blue thing": 4}
    find = [
        *present,
        "the red cube",
        "a red cube",
        "the hammer",
        "the green cube",
        "the heaviest cube",
        "the metal cube",
    ]
    first = stream.perceive(image, layout.camera, find=find).scene
    monkeypatch.setattr(
        stream._observer._namer,
        "embed",
        lambda _, boxes: boxes if not len(boxes) else pytest.fail("named again"),
    )
    sensed = stream.perceive(image, layout.camera, find=find, sensor_depth=depth).scene
    for scene in (first, sensed):
        for phrase, index in present.items():
            assert (
                np.linalg.norm(scene.best(phrase).position - layout.items[index].position) < 0.02
            ), phrase
        assert [len(scene.matches[phrase]) for phrase in find[4:]] == [2, 2, 0, 0, 0, 0]
        assert (scene.ambiguous, scene.familiar) == (("the red cube",), True)
    assert [first.best(phrase).hollow for phrase in present] == [False, True, True, True]
    assert [first.best(phrase).id for phrase in present] == [
        sensed.best(phrase).id for phrase in present
    ]


def test_the_gate_names_what_is_wrong_with_an_empty_table(everyday, table):
    layout = replace(table[0], items=())
    with closing(World(layout)) as world:
        image, camera = world.photograph(), layout.camera
    scene = everyday.perceive(image, camera, find=["the banana"]).scene
    assert (scene.objects, scene.best("the banana"), scene.familiar) == ((), None, True)
    turn = Rotation.from_euler("x", 15, degrees=True).as_matrix()
    tilted = replace(camera, base_from_camera=camera.pose @ Pose(turn, np.zeros(3)))
    spoilt = {
        "dark": (image // 5, camera),
        "blurred": (cv2.GaussianBlur(image, (0, 0), 6), camera),
        "tilted": (image, tilted),
    }
    for words, view in spoilt.items():
        scene = everyday.perceive(*view).scene
        assert (scene.familiar, words in scene.doubt) == (False, True)


def test_a_picture_with_no_table_is_not_trusted(everyday, table):
    image = cv2.resize(skimage.data.astronaut(), (640, 480))
    assert not everyday.perceive(image, table[0].camera).scene.familiar


def test_objects_past_the_limit_are_left_out_and_that_is_said(everyday, table, monkeypatch):
    monkeypatch.setattr(finder, "MAX_OBJECTS", 3)
    scene = everyday.perceive(table[1], table[0].camera).scene
    assert (len(scene.objects), scene.familiar, "over 3 objects" in scene.doubt) == (3, False, True)


def test_plan_gives_the_two_objects_and_a_grasp_and_draws_them(run, table, tmp_path):
    layout, image, _ = table
    save_image(tmp_path / "a.png", image)
    save_camera(tmp_path / "a.yaml", layout.camera)
    result = run("plan", "a.png", PUT, "--camera", "a.yaml")
    (step,) = result["steps"]
    assert (result["planned"], step["skill"], 0.015 < step["grasp"]["width"] < 0.045) == (
        True,
        "put",
        True,
    )
    for role, index in (("object", 0), ("destination", 1), ("grasp", 0)):
        assert (
            np.linalg.norm(np.subtract(step[role]["position"], layout.items[index].position)) < 0.02
        )
    assert (load_image(tmp_path / result["overlay"]) != image).any(2).mean() > 0.02
    refused = run("plan", "a.png", "put the red cube in the bowl", "--camera", "a.yaml", status=1)
    (step,) = refused["steps"]
    assert (refused["outcome"], step["object"], step["destination"]["hollow"]) == (
        "ambiguous",
        None,
        True,
    )


def test_a_plate_keeps_its_name_with_something_in_it_and_a_place_picks_that_out(everyday):
    layout = demo_episode(PUT, None, "lemon, plate, lemon", 0).layout
    lemon, plate, other = layout.items
    layout = replace(layout, items=(lemon.at(*plate.position[:2], plate.floor), plate, other))
    with closing(World(layout)) as world:
        phrase = "the lemon on the plate"
        scene = everyday.perceive(world.photograph(), layout.camera, find=[phrase]).scene
    assert len(scene.matches[phrase]) == 1
    assert scene.best(phrase).distance_to(plate.position) < 0.02


def test_the_camera_benchmark_refuses_a_mirrored_picture_and_not_a_true_one(run):
    rows = {row["name"]: row["ours"] for row in run("bench", "camera", "--views", 1)["rows"]}
    assert (rows["none"], rows["a mirrored picture"]) == (0, 100)


def test_the_benchmark_finds_things_in_a_real_photograph(run, reference_data, tmp_path):
    folder = reference_data / "real"
    frame = next(
        row for row in map(json.loads, (folder / "frames.jsonl").open()) if "000003" in row["image"]
    )
    frame |= {key: str(folder / frame[key]) for key in ("image", "camera", "depth")}
    (tmp_path / "one.jsonl").write_text(json.dumps(frame))
    rows = {
        row["name"]: row
        for row in run("bench", "photos", "one.jsonl", "--only", "names", "--only", "geometry")[
            "rows"
        ]
    }
    assert rows["right object"]["ours"] == 100
    assert rows["height error from RGB"]["ours"] < rows["height error from RGB"]["baseline"] / 2


def test_whatever_was_fitted_to_the_old_weights_gets_them():
    def model_for(module):
        return PolicyFactory.load().plug_in(Plugins(["risk"], uncertainty=[module])).choose_model()

    assert (
        PolicyFactory.load().choose_model() is PolicyFactory.load("learned").choose_model() is None
    )
    assert model_for("nhsic_index") is None
    assert model_for(f"nhsic_index:fit={shipped_path('nhsic_index', TABLETOP)}") == TABLETOP
    assert PolicyFactory(load_head(SHIPPED / "metaworld")).choose_model() == TABLETOP
    assert PolicyFactory(load_head(SHIPPED / "metaworld")).choose_model("mine") == "mine"


def test_a_makers_name_is_passed_over_and_a_wrong_colour_is_not(everyday, table):
    layout, image, _ = table
    phrases = ["the hornsea white bowl", "the hornsea red bowl", "the speckled white bowl"]
    scene = everyday.perceive(image, layout.camera, find=["the white bowl", *phrases]).scene
    bowl = scene.best("the white bowl")
    assert [any(map(bowl.is_same, scene.matches[one])) for one in phrases] == [True, False, False]
