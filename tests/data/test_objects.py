import json
import os

import cv2
import numpy as np
import pytest
import tiny_models
from PIL import Image
from spatio_cli.common.marking import MarkWindow
from spatio_perception.data.capture import capture_frames
from spatio_perception.data.coco import CocoBoxes
from spatio_perception.data.footage import Shot
from spatio_perception.io.images import load_image, save_image
from spatio_robot import SpatioError
from transformers import pipeline


def ball_box(footage, index):
    """Left, top, right and bottom in pixels, from the picture's own blue."""
    rows, columns = np.nonzero(footage.images[index][..., 2] > footage.images[index][..., 0] + 25.0)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_coco_file_labels_the_pictures_that_it_lists(label, footage, tmp_path, encoding):
    left, top, right, bottom = ball_box(footage, 0).tolist()
    content = {
        "images": [
            {"id": 7, "file_name": "export\\shot 1.png", "width": 320, "height": 240},
            {"id": 8, "file_name": "shot 2.png", "width": 320, "height": 240},
        ],
        "categories": [{"id": 1, "name": "Blue_Ball"}],
        "annotations": [
            {"image_id": 7, "category_id": 1, "bbox": [left, top, right - left, bottom - top]}
        ],
    }
    (tmp_path / "coco.json").write_text(json.dumps(content), encoding)
    dataset = label(footage.folder, "--coco", "coco.json", "--camera", footage.calibration)
    seen, empty, unknown = (dataset.labels(index).objects for index in range(3))
    assert (seen.kind, seen.colour, empty.kind, unknown) == (["ball"], ["blue"], [], None)
    ball, camera = footage.layouts[0].items[1], footage.camera
    optical = camera.pose.inverse().apply(ball.position)
    assert np.abs(seen.centre[0] * [320, 240] - 0.5 - camera.project(optical)).max() < 2
    assert seen.extent[0, 0] * 320 / camera.fx * optical[2] == pytest.approx(ball.width, rel=0.2)


def coco(tmp_path, entries, pictures, bbox=(10, 10, 30, 30)):
    """Each entry is 160x120, and has one box that is named after its number."""
    numbers = range(len(entries))
    content = {
        "images": [
            {"id": n, "file_name": entries[n], "width": 160, "height": 120} for n in numbers
        ],
        "categories": [{"id": n, "name": f"thing{n}"} for n in numbers],
        "annotations": [{"image_id": n, "category_id": n, "bbox": bbox} for n in numbers],
    }
    (tmp_path / "coco.json").write_text(json.dumps(content))
    return CocoBoxes(tmp_path / "coco.json", pictures)


@pytest.mark.parametrize(
    ("entries", "pictures", "owners"),
    [
        (["day1/1.png"], ["day1/1.png", "day2/1.png"], [0, None]),
        (["1.png"], ["day1/1.png", "day2/1.png"], [None, None]),
        (["1.png", "2.png"], ["day1/2.png"], [1]),
        (["C:\\all\\day2\\1.png", "./day1/1.png"], ["day1/1.png", "day2/1.png"], [1, 0]),
        (["a/1.png", "b/1.png"], ["1.png"], [None]),
    ],
)
def test_a_picture_gets_only_the_coco_boxes_that_are_surely_its_own(
    tmp_path, entries, pictures, owners
):
    boxes, image = coco(tmp_path, entries, pictures), np.zeros((240, 320, 3), np.uint8)
    found = [boxes(Shot(None, name), image) for name in pictures]
    assert [own and int(own[0].name[-1]) for own in found] == owners


def test_coco_boxes_in_another_frame_than_the_pictures_pixels_are_refused(tmp_path, capsys):
    with pytest.raises(SpatioError, match="160x120, and upright it is 120x160"):
        coco(tmp_path, ["a.jpg"], ["a.jpg"])(Shot(None, "a.jpg"), np.zeros((160, 120, 3), np.uint8))
    with pytest.raises(SpatioError, match="runs from 0 to 1"):
        coco(tmp_path, ["a.jpg"], ["a.jpg"], (0.6, 0.5, 0.2, 0.25))
    coco(tmp_path, ["a.jpg"], ["a.jpg"], (200, 10, 30, 30))
    assert "1 COCO boxes cover no pixel" in capsys.readouterr().err


def test_marks_follow_a_moving_camera_and_notice_a_cover(label, footage, tmp_path):
    box, first = ball_box(footage, 0), footage.images[0]
    covered = cv2.rectangle(first.copy(), box[:2] - 5, box[2:] + 5, (200, 170, 150), -1)
    for name, image in enumerate([first, np.roll(first, (6, -9), (0, 1)), covered]):
        save_image(tmp_path / "still" / f"{name}.png", image)
    dataset = label("still", "--mark", "blue ball=" + ",".join(map(str, box)))
    start, moved, hidden = (dataset.labels(index).objects for index in range(3))
    np.testing.assert_allclose((moved.centre - start.centre) * [320, 240], [[-9, 6]], atol=0.7)
    assert (moved.visible.all(), hidden) == (True, None)
    assert "320x240" in label("still", "--mark", "ball=0,0,900,10", status=2, out="b")


@pytest.mark.skipif(not os.environ.get("DISPLAY"), reason="it needs a display, such as xvfb-run's")
def test_dragging_in_the_window_marks_pixels_of_the_picture(footage):
    window = MarkWindow(footage.images[0], ["ball"])
    window.root.update()
    events = [("<Button-1>", 5, 5), ("<ButtonRelease-1>", 6, 5), ("<Button-1>", 450, 450)]
    for event, x, y in [*events, ("<B1-Motion>", 300, 100), ("<ButtonRelease-1>", 225, 90)]:
        window.root.after_idle(
            lambda event=event, x=x, y=y: window.canvas.event_generate(event, x=x, y=y)
        )
    assert window.run() == ["ball=80,32,160,160"]


def test_a_detector_gives_the_boxes_of_transformers_pipeline_under_our_names(
    label, footage, tmp_path
):
    folder = tiny_models.yolos(tmp_path / "detector")
    found = pipeline("object-detection", str(folder), device="cpu")(
        Image.fromarray(footage.images[0]), threshold=0.01
    )
    best = max(found, key=lambda row: row["score"])
    objects = (
        label(
            footage.folder,
            "--detector",
            folder,
            "--threshold",
            0.01,
            "--name",
            f"red mug={best['label']}",
        )
        .labels(0)
        .objects
    )
    assert (set(objects.kind), set(objects.colour)) == ({"mug"}, {"red"})
    corners = np.reshape(list(best["box"].values()), (2, 2)).clip(0, [320, 240])
    np.testing.assert_allclose(objects.centre[0] * [320, 240], corners.mean(0), atol=1)
    assert "cup, sports ball" in label(
        footage.folder, "--detector", folder, "--name", "mug", status=2, out="b"
    )


def test_a_name_that_is_never_found_is_reported(command, footage, tiny_dino, tmp_path):
    teachers = [
        "--detector",
        tiny_models.yolos(tmp_path / "detector"),
        "--token-teacher",
        tiny_dino,
    ]
    options = ["--depth-teacher", "none", "--threshold", 1, "--name", "red mug=cup"]
    assert command("data", "label", footage.folder, *teachers, *options)["never_found"] == [
        "red mug"
    ]


def test_a_frame_is_captured_once_the_table_has_changed_and_come_to_rest(footage, tmp_path):
    first, second, third = footage.images
    hand = cv2.rectangle(first.copy(), (100, 100), (200, 240), (220, 170, 140), -1)
    feed = iter([first] * 5 + [hand, second, second])
    capture_frames(tmp_path, 2, lambda _: next(feed))
    feed = iter([second] * 3 + [third] * 2)
    capture_frames(tmp_path, 3, lambda _: next(feed))
    np.testing.assert_array_equal(
        [load_image(path) for path in sorted(tmp_path.iterdir())], footage.images
    )
