"""Spatial answers: the marking, and the weights of release 0.2 end to end."""

from contextlib import closing

import numpy as np
import pytest
import skimage.data
from spatio_perception import Visuals
from spatio_perception.io.images import save_image
from spatio_robot.geometry.camera_file import save_camera
from spatio_sim.benchmarks.answers import bench_answers
from spatio_sim.benchmarks.marking import mark_answer
from spatio_sim.demo import demo_episode
from spatio_sim.world.world import World


@pytest.mark.parametrize(
    ("text", "truth", "mark"),
    [
        ("It is to the Left of the bowl, not the right.", "left", 1),
        ("closer", "farther", 0),
        ("bright", "right", None),
        ("There are three cubes.", 3, 1),
        ("There are no cubes.", 0, 1),
        ("4", 3, 0),
        ("20 cm", 20.0, 1),
        ("0.2 meters", 20.0, 1),
        ("7.9 inches", 20.0, 1),
        ("24.5", 20.0, 0.6),
        ("far", 20.0, None),
    ],
)
def test_marking(text, truth, mark):
    assert mark_answer(text, truth) == mark


@pytest.fixture(scope="module")
def table():
    layout = demo_episode(
        None, None, "red cube, blue cube, yellow cube, green ball, bowl", 3
    ).layout
    with closing(World(layout)) as world:
        return layout, world.photograph()


def test_the_scene_answerer_measures_and_declines_what_it_cannot(shipped, table):
    layout, image = table
    ball, bowl = (np.array(item.position) for item in layout.items[3:])
    questions = {
        "How many cubes are there?": "3",
        "Is the ball left or right of the bowl?": "left" if ball[1] < bowl[1] else "right",
        "How wide is the cube?": 'I see several things that "the cube" could mean.',
        "How many mugs are there?": 'I do not know the words "mugs".',
    }
    further = ["How far is the ball from the bowl, in millimetres?", "What is the table made of?"]
    *answers, distance, declined = shipped.answerer("scene", layout.camera).answer(
        Visuals([image]), [*questions, *further]
    )
    assert [answer.text for answer in answers] == list(questions.values())
    assert float(distance.text.removesuffix(" mm")) == pytest.approx(
        1000 * np.linalg.norm(ball - bowl), abs=5
    )
    assert declined.text.startswith("I cannot measure that")


@pytest.mark.thorough
def test_the_module_speaks_only_on_what_it_was_taught(shipped, table):
    auto, counting = shipped.answerer(), "How many cubes are there?"
    taught, general = auto.answer(Visuals([table[1]]), [counting, "What is in this picture?"], 4)
    assert (taught.text, taught.spatial, general.spatial) == ("3", True, False)
    assert not auto.answer(Visuals([skimage.data.coffee()]), [counting], 1)[0].spatial


def test_ask_measures_through_a_calibration(command, table, tmp_path):
    save_image(tmp_path / "table.png", table[1])
    save_camera(tmp_path / "camera.yaml", table[0].camera)
    words = ["ask", "table.png", "--question", "How wide is the bowl?", "--camera", "camera.yaml"]
    words += ["--model", "tabletop-0.2"]
    assert "--answerer scene" in command(*words, status=2)
    answer = command(*words, "--answerer", "scene")["answer"]
    assert float(answer.removesuffix(" cm")) == pytest.approx(
        100 * table[0].items[4].width, abs=0.6
    )


@pytest.mark.thorough
def test_the_benchmark_ranks_measuring_above_the_constant_and_resumes(shipped, tmp_path):
    summary = bench_answers(shipped, range(100_000, 100_004), tmp_path, "validation", ["scene"])
    constant, scene = summary["rows"]
    assert scene["ours"] > constant["ours"] + 20 == scene["baseline"] + 20
    assert scene["interval"][0] <= scene["ours"] <= scene["interval"][1]
    assert (
        bench_answers(shipped, range(100_000, 100_004), tmp_path, "validation", ["scene"])
        == summary
    )
