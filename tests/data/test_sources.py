"""Footage written by the real libraries, and labelled by the real command."""

import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from spatio_perception.data.footage import Choice
from spatio_perception.data.sources import open_footage
from spatio_robot import SpatioError


def assert_shows(dataset, images, tolerance=1.5):
    assert dataset.manifest.frames == len(images)
    for index, image in enumerate(images):
        assert np.abs(dataset.image(index).astype(int) - image).mean() < tolerance


def test_a_folder_is_read_in_natural_order_and_resumed(label, footage, tmp_path):
    shutil.copytree(footage.folder, tmp_path / "photos")
    (tmp_path / "photos" / "._shot 1.png").write_bytes(b"what macOS leaves")
    dataset = label("photos")
    assert_shows(dataset, footage.images)
    kept, lost = (dataset.image_path(index).with_suffix(".safetensors") for index in (0, 2))
    stamp, tokens = kept.stat().st_mtime_ns, dataset.labels(2).tokens
    lost.unlink()
    np.testing.assert_array_equal(label("photos").labels(2).tokens, tokens)
    assert kept.stat().st_mtime_ns == stamp
    assert "other settings" in label("photos", "--frames", 2, status=2)


def test_a_video_gives_evenly_spaced_frames(label, footage, tmp_path):
    with av.open(str(tmp_path / "clip.mp4"), "w") as video:
        stream = video.add_stream("libx264", 10, {"crf": "5"}, width=320, height=240)
        for image in np.repeat(footage.images, 7, axis=0):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        video.mux(stream.encode())
    assert_shows(label("clip.mp4", "--frames", 3), footage.images, tolerance=2.5)


def write_bag(path, footage, plugin, name="image_raw"):
    """A rectified topic comes with the K and the distortion of some other raw picture."""
    store, camera = get_typestore(Stores.ROS2_JAZZY), footage.camera

    def make(kind, *fields):
        return store.types[kind.replace("/", "/msg/")](*fields)

    def raw(header, pixels, encoding):
        data = np.frombuffer(pixels.tobytes(), np.uint8)
        return make("sensor_msgs/Image", header, 240, 320, encoding, 0, len(data) // 240, data)

    with Writer(path, version=9, storage_plugin=plugin) as bag:
        topics = {}
        for second, (image, depth) in enumerate(zip(footage.images, footage.depths, strict=True)):
            header = make("std_msgs/Header", make("builtin_interfaces/Time", second, 0), "camera")
            matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
            lens = ("plumb_bob", np.zeros(5), matrix.ravel(), np.eye(3).ravel(), np.zeros(12), 0, 0)
            if "rect" in name:
                projection = np.column_stack([matrix, np.zeros(3)]).ravel()
                other = (matrix * [[1.2], [1.2], [1]]).ravel()
                lens = ("plumb_bob", np.full(5, -0.3), other, lens[3], projection, 0, 0)
            region = make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
            png = cv2.imencode(".png", image[..., ::-1])[1]
            messages = {
                f"/cam/{name}": raw(header, image[..., ::-1], "bgr8"),
                f"/cam/{name}/compressed": make("sensor_msgs/CompressedImage", header, "png", png),
                "/cam/depth": raw(header, (1000 * depth).round().astype(np.uint16), "16UC1"),
                "/cam/camera_info": make("sensor_msgs/CameraInfo", header, 240, 320, *lens, region),
            }
            for topic, message in messages.items():
                if topic not in topics:
                    topics[topic] = bag.add_connection(topic, message.__msgtype__, typestore=store)
                bag.write(
                    topics[topic], second * 10**9, store.serialize_cdr(message, message.__msgtype__)
                )


@pytest.mark.parametrize(
    ("plugin", "topic"),
    [(StoragePlugin.SQLITE3, "/cam/image_raw"), (StoragePlugin.MCAP, "/cam/image_raw/compressed")],
)
def test_a_bag_gives_pictures_calibration_and_sensor_depth(label, footage, tmp_path, plugin, topic):
    write_bag(tmp_path / "bag", footage, plugin)
    assert "/cam/image_raw, /cam/image_raw/compressed" in label("bag", status=2)
    dataset = label("bag", "--stream", topic, "--depth-stream", "/cam/depth")
    assert_shows(dataset, footage.images)
    assert dataset.labels(1).camera.fx == pytest.approx(footage.camera.fx)
    np.testing.assert_allclose(dataset.labels(1).depth.values, footage.depths[1], atol=0.003)

    stored = next(path for path in (tmp_path / "bag").iterdir() if path.suffix != ".yaml")
    stored.write_bytes(stored.read_bytes()[:100_000])
    assert "not a whole, readable ROS 2 bag" in label("bag", "--stream", topic, status=2, out="cut")


def test_a_bags_rectified_pictures_are_not_undistorted_again(label, footage, tmp_path):
    write_bag(tmp_path / "bag", footage, StoragePlugin.SQLITE3, "image_rect_color")
    dataset = label("bag", "--stream", "/cam/image_rect_color", "--depth-stream", "/cam/depth")
    assert_shows(dataset, footage.images)
    assert dataset.labels(1).camera.fx == pytest.approx(footage.camera.fx)
    bent = replace(footage.camera, distortion=(-0.2, 0, 0, 0, 0))
    with pytest.raises(SpatioError, match="undistort it again"):
        open_footage(tmp_path / "bag", Choice(3, "/cam/image_rect_color"), bent)


def test_a_lerobot_data_set_gives_its_camera(label, footage, tmp_path):
    module = pytest.importorskip("lerobot.datasets.lerobot_dataset")
    key = "observation.images.top"
    features = {
        key: {"dtype": "video", "shape": (240, 320, 3), "names": ["height", "width", "channels"]}
    }
    recording = module.LeRobotDataset.create(
        "local/test", 10, features, root=tmp_path / "recorded", video_backend="pyav"
    )
    for image in footage.images:
        recording.add_frame({key: image, "task": "look"})
    recording.save_episode()
    recording.finalize()
    assert_shows(label("recorded"), footage.images, tolerance=3)
    shutil.rmtree(tmp_path / "recorded" / "videos")
    assert "files are missing" in label("recorded", status=2, out="cut")


@pytest.mark.parametrize(
    ("source", "cause"),
    [("nowhere", "nothing at"), (".", "no pictures"), ("notes.txt", "notes.txt")],
)
def test_what_is_no_footage_is_named(label, tmp_path, source, cause):
    (tmp_path / "notes.txt").write_text("not a video")
    assert cause in label(source, status=2)


def test_a_folders_heic_is_taken_and_its_raw_files_are_named(tmp_path, capsys):
    shutil.copy(Path(__file__).parents[1] / "perception/turned.heic", tmp_path / "IMG_1.HEIC")
    (tmp_path / "IMG_2.DNG").write_bytes(b"raw")
    (shot,) = open_footage(tmp_path, Choice(10)).shots()
    assert shot.image().shape == (64, 48, 3) and "IMG_2.DNG" in capsys.readouterr().err


def test_an_older_lerobot_set_is_given_a_whole_command_to_convert_it(tmp_path):
    (tmp_path / "my set/meta").mkdir(parents=True)
    info = {"codebase_version": "v2.1", "features": {"front": {"dtype": "video"}}}
    (tmp_path / "my set/meta/info.json").write_text(json.dumps(info))
    with pytest.raises(SpatioError) as error:
        open_footage(tmp_path / "my set", Choice(10))
    words = shlex.split(str(error.value).partition(": python ")[2])
    assert words[-4:] == ["--push-to-hub", "false", "--root", str(tmp_path / "my set")]
