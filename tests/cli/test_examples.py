import json
import re
import runpy
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from spatio_perception import Perceiver
from spatio_perception.io.images import save_image
from spatio_robot.geometry.camera_file import save_camera
from spatio_sim.demo import demo_episode
from spatio_sim.world.world import World

EXAMPLES = Path(__file__).parents[2] / "examples"
LAYOUT = demo_episode(None, None, None, 0).layout


@pytest.fixture
def example(shipped, tmp_path, monkeypatch, capsys):
    with closing(World(LAYOUT)) as world:
        save_image(tmp_path / "table.png", world.photograph())
    save_camera(tmp_path / "camera.yaml", LAYOUT.camera)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Perceiver, "load", lambda *_: shipped)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def test_every_example_has_a_test():
    assert all(f"test_{path.stem}" in globals() for path in EXAMPLES.glob("*.py"))


def test_find_objects(example):
    cube, mug = example("find_objects", "table.png", "camera.yaml", "the red cube", "the mug")
    assert np.allclose(json.loads(cube.partition(": ")[2]), LAYOUT.items[0].position, atol=0.005)
    assert mug == "the mug: not found"


def test_ask_about_a_picture(example):
    (line,) = example("ask_about_a_picture", "table.png", "How many cubes are there?")
    assert line.split()[-1] == "2"


def test_watch_a_camera(example):
    first, *later = (
        int(re.match(r"encoded (\d+)%", line)[1]) for line in example("watch_a_camera")
    )
    assert (first, len(later), max(later) < 40) == (100, 4, True)


def test_drive_an_arm(example):
    assert example("drive_an_arm")[-1].startswith("done: Lifted")
