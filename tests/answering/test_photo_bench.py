"""The benchmark of answers about photographs, on renders whose truth is known."""

import json
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from spatio_perception.answering.answerer import Answer
from spatio_perception.io.images import save_image
from spatio_robot.geometry.camera_file import save_camera
from spatio_sim.benchmarks.photo_answers import bench_photo_answers
from spatio_sim.benchmarks.photo_lists import read_photos
from spatio_sim.benchmarks.photo_questions import Question, object_sheets
from spatio_sim.demo import demo_episode
from spatio_sim.world.world import World


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    layout = demo_episode("lift the mug", None, "blue mug, soda can", 0).layout
    with closing(World(layout)) as world:
        save_image(folder / "a.png", world.photograph())
        depth = world.render()[1]
    np.save(folder / "a.npy", depth)
    camera, objects = layout.camera, []
    save_camera(folder / "a.yaml", camera)
    for item in layout.items:
        corners = item.position + np.array(
            [[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
        ) * [item.width / 2, item.width / 2, item.height / 2]
        pixels = camera.project(camera.pose.inverse().apply(corners)).round().astype(int)
        objects.append(
            {"phrase": item.kind, "box": [*pixels.min(0).tolist(), *pixels.max(0).tolist()]}
        )
    line = {
        "image": "a.png",
        "depth": "a.npy",
        "camera": "a.yaml",
        "objects": objects,
        "absent": ["fork"],
    }
    (folder / "frames.jsonl").write_text(f"{json.dumps(line)}\n" * 3)
    return read_photos(folder / "frames.jsonl"), layout, camera.ray_grid() * depth[..., None]


def test_the_sensor_scores_everything_and_the_pictures_rows_half(listed, tmp_path):
    photos, _, cloud = listed

    def measure(visuals, questions, _):
        a, b = (cloud[round(point.v), round(point.u)] for point in visuals.points.values())
        ranges = dict(zip("AB", np.linalg.norm([a, b], axis=1), strict=True))
        asked = ranges["A" if "point A" in questions[2] else "B"]
        texts = min(ranges, key=ranges.get), f"{100 * np.linalg.norm(a - b):.1f} cm", f"{asked:.2f}"
        return [Answer(text, "") for text in texts]

    def answerer(kind="auto"):
        silent = lambda _, questions, __: [Answer("", "")] * len(questions)  # noqa: E731
        return SimpleNamespace(identity={}, answer=silent if kind == "base" else measure)

    summary = bench_photo_answers(
        SimpleNamespace(answerer=answerer), photos, tmp_path, ["points", "base"]
    )
    rows = {(row["name"], row["baseline_name"]): row for row in summary["rows"]}
    assert {(row["ours"], row["count"]) for row in rows.values()} == {(100, 12)}
    assert [
        rows["point-order", name]["baseline"] for name in ("base", "constant", "pixel rule")
    ] == [0, 50, 50]


def test_the_objects_truths_are_the_simulators(listed):
    photos, layout, _ = listed
    (sheet,) = object_sheets(photos[0], 0)
    truths = {
        kind: [one.truth for one in sheet.questions if one.kind == kind]
        for kind in ("count", "height", "distance")
    }
    assert sorted(truths["count"]) == [0, 1]
    assert sorted(truths["height"]) == pytest.approx(
        sorted(item.height for item in layout.items), rel=0.1
    )
    apart = np.linalg.norm(np.subtract(*(item.position for item in layout.items)))
    assert truths["distance"] == pytest.approx([apart] * 2, rel=0.2)


@pytest.mark.parametrize(
    ("kind", "truth", "answer", "mark"),
    [
        ("point-distance", 0.4, "They are 49 cm apart", True),
        ("point-distance", 0.4, "0.51", False),
        ("point-range", 0.4, "A is 0.35 m away", True),
        ("height", 0.1, "12", True),
        ("point-order", "B", "Point B is nearer than A", True),
        ("point-order", "A", "a mug", False),
    ],
)
def test_marking(kind, truth, answer, mark):
    assert Question(kind, "", truth).mark(answer) == mark
