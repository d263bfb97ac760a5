"""Points on pictures, and the files and flags that say where cameras were."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from spatio_perception import Visuals
from spatio_perception.answering.files import parse_points
from spatio_perception.geometry.point_pairs import choose_pair, clear_points, ranges_of
from spatio_perception.io.images import save_image
from spatio_perception.io.trajectories import load_poses
from spatio_perception.language.point_questions import ANSWERS, answer_in_words, read_answer
from spatio_robot import Camera, SpatioError

GREY = np.full((240, 320, 3), 128, np.uint8)


@given(st.integers(0, 319), st.integers(0, 239))
def test_a_mark_lies_on_its_point_in_its_own_picture(u, v):
    marked = Visuals([GREY, GREY]).with_points({"B": (u, v, 1)})
    assert marked.images[1][v, u].tolist() == [0, 255, 255]
    assert (marked.images[0] == 128).all() and (marked.originals[1] == 128).all()
    assert (marked.with_points({}).images[1] == 128).all()


def test_points_are_read_as_people_type_them():
    assert parse_points(["a=10,20.5", " B = (3, 4) @2"]) == {"A": (10, 20.5, 0), "B": (3, 4, 1)}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--point", "A=320,10"], "outside the 320x240 picture"),
        (["--point", "A=-1,10"], "outside"),
        (["--point", "A=1,2", "--point", "a=3,4"], "given twice"),
        (["--point", "cup=1,2"], "such as A=320,240"),
        (["--point", "A=1,5,2"], "such as A=320,240"),
        (["--point", "A=1 5,2"], "such as A=320,240"),
        (["--point", "A=1,2@2"], "in picture 2, and the last is 1"),
        (["--point", "A=1,2", "--marked", "grey.png"], "name of a new file"),
        (["--poses", "poses.txt"], "needs one --camera"),
        (["--depth", "a.png", "--depth", "b.png"], "one --depth for each"),
        (["--depth", "a.png", "--answerer", "module"], "uses no calibration and no depth"),
    ],
)
def test_bad_flags_are_refused(command, tmp_path, words, cause):
    save_image(tmp_path / "grey.png", GREY)
    assert cause in command("ask", "grey.png", "--question", "How far is A?", *words, status=2)


def test_pairs_avoid_edges_and_holes_and_go_either_way():
    camera, rng = Camera.from_field_of_view(320, 240, 1.0), np.random.default_rng(0)
    depth = np.tile(np.linspace(1.2, 0.7, 240)[:, None], 320)
    depth[40:120, 100:200], depth[:, :30] = 0.5, np.nan
    points = clear_points(depth, camera, rng, 5000)
    u, v = points[:, :2].round().astype(int).T
    np.testing.assert_allclose(points[:, 4], depth[v, u], rtol=1e-6)
    np.testing.assert_allclose(camera.project(points[:, 2:]), points[:, :2], atol=1e-6)
    assert u.min() > 30 and not ((abs(u - 99.5) < 1) & (abs(v - 80) < 30)).any()
    for lower_is_nearer in (True, False) * 10:
        pair = choose_pair(points, 320, rng, lower_is_nearer)
        assert (pair[:, 1].argmax() == ranges_of(pair).argmin()) == lower_is_nearer
    assert choose_pair(points[:0], 320, rng) is None


@given(st.sampled_from(sorted(set(ANSWERS) - {"point-order"})), st.floats(0.05, 6))
def test_a_taught_answer_reads_back_within_a_tenth(topic, metres):
    assert read_answer(topic, answer_in_words(topic, "B", metres))[1] == pytest.approx(
        metres, rel=0.1
    )
    assert read_answer(topic, f"{metres} feet") is None


@pytest.mark.parametrize("separator", [" ", "\t", ", "])
def test_a_videos_poses_are_interpolated(tmp_path, separator):
    lines = [[0, 0, 0, 1, 0, 0, 0, 1], [0.4, 2, 0, 1, 0, 0, 0.7071, 0.7071]]
    text = "\r\n".join(
        ["\ufeff# time x y z", *(separator.join(map(str, line)) for line in lines), ""]
    )
    (tmp_path / "poses.txt").write_text(text, encoding="utf-8")
    (pose,) = load_poses(tmp_path / "poses.txt", 1, [0.1])
    np.testing.assert_allclose(pose.translation, [0.5, 0, 1])
    np.testing.assert_allclose(
        pose.rotation, Rotation.from_euler("z", np.pi / 8).as_matrix(), atol=1e-4
    )


@pytest.mark.parametrize(
    ("text", "times", "cause"),
    [
        ("0 0 0 1 0 0 0", None, "line 1: a pose is eight numbers"),
        ("0 0 0 1 0 0 90 0", None, "unit quaternion"),
        ("0 nan 0 1 0 0 0 1", None, "finite"),
        ("", None, "number of poses .* is 0"),
        ("1e9 0 0 1 0 0 0 1\n2e9 0 0 1 0 0 0 1", [0.0], "count from the video's start"),
        ("1 0 0 1 0 0 0 1\n0 0 0 1 0 0 0 1", [0.0], "order of their times"),
    ],
)
def test_bad_poses_are_refused(tmp_path, text, times, cause):
    (tmp_path / "poses.txt").write_text(text)
    with pytest.raises(SpatioError, match=cause):
        load_poses(tmp_path / "poses.txt", 1, times)
