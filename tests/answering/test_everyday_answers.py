"""The default weights' answers, against the simulator's truth."""

from contextlib import closing
from dataclasses import replace
from difflib import SequenceMatcher

import av
import numpy as np
import pytest
import skimage.data
from scipy.spatial.transform import Rotation
from spatio_perception import Perceiver, Visuals
from spatio_perception.answering.answerer import details_of
from spatio_perception.geometry.point_pairs import choose_pair, clear_points, ranges_of
from spatio_perception.io.images import save_image
from spatio_robot import Pose
from spatio_robot.geometry.camera_file import save_camera
from spatio_sim.datasets.life_size import sample_views
from spatio_sim.demo import demo_episode
from spatio_sim.world.world import World

BANANA, BOWL, CUBE, _, MUG = range(5)


@pytest.fixture(scope="module")
def world():
    """One of the two red cubes lies in the bowl."""
    layout = demo_episode(
        "lift the banana", None, "banana, bowl, red cube, red cube, blue mug", 0
    ).layout
    with closing(World(layout)) as world:
        place = np.add(layout.items[BOWL].position, [0, 0, 0.02])
        world.move_item(CUBE, Pose(np.eye(3), place))
        world.step(world.joints, 0.5)
        yield world


@pytest.fixture
def ask(command, everyday, monkeypatch):
    monkeypatch.setattr(Perceiver, "load", lambda *_: everyday)
    return lambda *words, **options: command("ask", *words, **options)


def centimetres(text):
    return float(text.removesuffix(" cm"))


@pytest.mark.parametrize("scale", ["estimated", "calibration", "depth sensor"])
def test_any_noun_is_counted_placed_and_measured(everyday, world, scale):
    camera, places = world.layout.camera, world.item_positions()
    u = camera.project(camera.pose.inverse().apply(places))[:, 0]
    expected = {
        "How many red cubes are there?": "2",
        "How many cubes are in the bowl?": "1",
        "How many hammers are there?": "0",
        "What is in the bowl?": "the red cube",
        "Is there a cube in the bowl?": "yes",
        "Is the banana in the bowl?": "no",
        "Is the banana left or right of the mug?": "left" if u[BANANA] < u[MUG] else "right",
        "Which is taller, the banana or the blue mug?": "the blue mug",
        "How tall is the hammer?": 'I see nothing that "the hammer" could mean.',
        "How tall is the red cube?": 'I see several things that "the red cube" could mean.',
    }
    visuals = Visuals(
        [world.photograph()],
        cameras=[camera] * (scale != "estimated"),
        depths=[world.render()[1]] * (scale == "depth sensor"),
    )
    asked = [*expected, "How far is the cube in the bowl from the mug?"]
    *answers, distance = everyday.answerer().answer(visuals, asked)
    assert [answer.text for answer in answers] == list(expected.values())
    assert {details_of(answer)["answered_by"] for answer in answers} == {"scene"}
    assert (details_of(distance)["scale"], "note" in details_of(distance)) == (
        scale,
        scale == "estimated",
    )
    truth = 100 * np.linalg.norm(places[CUBE] - places[MUG])
    assert centimetres(distance.text) == pytest.approx(
        truth, rel=0.5 if scale == "estimated" else 0.1
    )


def test_points_are_measured_where_there_is_a_depth_image(ask, world, tmp_path):
    camera, depth = world.layout.camera, world.render()[1]
    save_image(tmp_path / "table.png", world.photograph())
    save_camera(tmp_path / "camera.yaml", camera)
    np.save(tmp_path / "depth.npy", depth)
    a, b = (camera.rays([u, v]) * depth[v, u] for u, v in ((200, 300), (450, 380)))
    result = ask(
        *("table.png", "--camera", "camera.yaml", "--depth", "depth.npy", "--marked", "marked.png"),
        *("--point", "P=200,300", "--point", "Q=450,380", "--question", "How far is P from Q?"),
    )
    assert (result["answered_by"], (tmp_path / "marked.png").exists()) == ("scene", True)
    assert centimetres(result["answer"]) == pytest.approx(100 * np.linalg.norm(a - b), abs=0.5)


def test_a_video_with_poses_is_one_scene(ask, world, tmp_path):
    camera, lines = world.layout.camera, []
    with av.open(str(tmp_path / "tour.mp4"), "w") as video:
        stream = video.add_stream(
            "libx264", 1, {"crf": "12"}, width=camera.width, height=camera.height
        )
        for second, angle in enumerate((0.0, 0.4)):
            turn, middle = Rotation.from_euler("z", angle).as_matrix(), np.array([0.2, 0, 0])
            pose = Pose(turn, middle - turn @ middle) @ camera.pose
            image = world.photograph(replace(camera, base_from_camera=pose))
            video.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
            lines.append([second, *pose.translation, *pose.quaternion_xyzw])
        video.mux(stream.encode())
    np.savetxt(tmp_path / "poses.txt", lines)
    save_camera(tmp_path / "lens.yaml", replace(camera, base_from_camera=None))
    words = ["tour.mp4", "--camera", "lens.yaml", "--question", "How many red cubes are there?"]
    result = ask(*words, "--poses", "poses.txt", "--frames", "2", "--sampler", "uniform")
    assert (result["answer"], result["answered_by"], result["frame_indices"]) == (
        "2",
        "scene",
        [0, 1],
    )
    assert "needs a calibration with its pose" in ask(*words, status=2)


def test_the_module_orders_points_against_the_pictures_rows(everyday):
    """The lower point is the farther in each, and the letters are not those that it was taught."""
    right, auto = [], everyday.answerer()
    for seed in range(4):
        rng = np.random.default_rng([seed, 99])
        ((image, labels),) = sample_views(rng, 1)
        points = clear_points(labels.depth.values, labels.camera, rng, 2000)
        pairs = [choose_pair(points[ranges_of(points) < 1.5], 512, rng, False) for _ in range(9)]
        near, far = max(pairs, key=lambda pair: np.ptp(np.log(ranges_of(pair))))
        near, far = sorted((near, far), key=ranges_of)
        marks = dict(zip("XY", (near[:2], far[:2])[:: (-1) ** seed], strict=True))
        order, apart = auto.answer(
            Visuals([image]).with_points(marks),
            ["Which is farther, X or Y?", "How far is X from Y?"],
        )
        assert details_of(order)["answered_by"] == details_of(apart)["answered_by"] == "module"
        assert 0.4 < centimetres(apart.text) / (100 * np.linalg.norm(near[2:] - far[2:])) < 2.5
        right.append(order.text == "YX"[seed % 2])
    assert all(right)


def test_general_questions_go_to_the_backbone_and_survive_the_module(everyday):
    visuals, question = Visuals([skimage.data.chelsea()]), ["What animal is this?"]
    auto, forced, base = (
        everyday.answerer(kind).answer(visuals, question, 8)[0]
        for kind in ("auto", "module", "base")
    )
    assert (auto.text, details_of(auto), auto.spatial) == (
        base.text,
        {"answered_by": "base"},
        False,
    )
    assert forced.spatial and "cat" in forced.text.lower()
    assert SequenceMatcher(None, forced.text.split(), base.text.split()).ratio() > 0.5
