import cv2
import numpy as np
import pytest
from spatio_robot import Camera, Pose, SpatioError, load_camera
from spatio_robot.geometry.camera_file import save_camera

ROS_FILE = """\
image_width: 640
image_height: 480
camera_name: café
camera_matrix:
  rows: 3
  cols: 3
  data: [520., 0., 318.5, 0., 525., 241., 0., 0., 1.]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.2, 0.05, 1e-3, 0, 0]
base_from_camera:
  translation: [0.5, 0, 0.4]
  quaternion_xyzw: [0.6, 0.8, 0, 0]
"""
POSE = Pose.from_quaternion([0.5, 0, 0.4], [0.6, 0.8, 0, 0])
CAMERA = Camera(640, 480, 520, 525, 318.5, 241, (-0.2, 0.05, 0.001, 0, 0), POSE)

TOPIC_ECHO = """\
height: 480
width: 640
distortion_model: plumb_bob
d: [-0.2, 0.05, 0.001, 0.0, 0.0]
k: [520.0, 0.0, 318.5, 0.0, 525.0, 241.0, 0.0, 0.0, 1.0]
base_from_camera: {translation: {x: 0.5, y: 0, z: 0.4}, quaternion_xyzw: {w: 0, x: 0.6, y: 0.8, z: 0}}
---
"""


@pytest.mark.parametrize(
    "content",
    [
        ROS_FILE.encode(),
        ROS_FILE.replace("\n", "\r\n").encode("utf-8-sig"),
        ROS_FILE.encode("utf-16"),
        ROS_FILE.encode("cp1252"),
        ROS_FILE.replace("  ", "\t").encode(),
        (
            "%YAML:1.0\n---\n"
            + ROS_FILE.replace("camera_matrix:", "camera_matrix: !!opencv-matrix")
        ).encode(),
        TOPIC_ECHO.encode(),
        "".join(f"header: {{stamp: {n}}}\n{TOPIC_ECHO}" for n in range(3))[:-20].encode(),
        (ROS_FILE + "image_width: 640\n").encode(),
        ("a: &a {image_width: 1}\n<<: *a\n" + ROS_FILE).encode(),
    ],
    ids=[
        "plain",
        "windows",
        "utf-16",
        "cp1252",
        "tabs",
        "opencv",
        "echo",
        "cut",
        "repeat",
        "merge",
    ],
)
def test_a_calibration_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "camera.yaml").write_bytes(content)
    assert load_camera(tmp_path / "camera.yaml") == CAMERA


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("image_width: 640\n", "", "image_width"),
        ("image_width: 640", "image_width: 160", "another image size"),
        ("520.", "0", "Calibrate"),
        ("520.", ".nan", "finite"),
        ("plumb_bob", "double_sphere", "double_sphere"),
        ("[0.5, 0, 0.4]", "[500, 0, 400]", "metres"),
        ("[0.5, 0, 0.4]", "[0.5, 0, -0.4]", "below the table"),
        ("0.6, 0.8", "0.6, 0.6", "length 1"),
        ("base_from_camera", "base_form_camera", "Did you mean"),
        ("rows: 3", "rows: [3", "not valid YAML"),
        ("café", "x" * 300_000, "at most"),
        ("  translation", "  translation: [0.4, 0, 0.4]\n  translation", "line 15.*second value"),
        (ROS_FILE, ROS_FILE + "---\n" + ROS_FILE.replace("520", "530"), "second document"),
        (ROS_FILE, "left: {K: [1]}\nright: {K: [1]}", "cameras under 'left', 'right'"),
    ],
    ids=range(14),
)
def test_a_bad_calibration_is_refused_by_cause(tmp_path, old, new, cause):
    (tmp_path / "camera.yaml").write_text(ROS_FILE.replace(old, new))
    with pytest.raises(SpatioError, match=cause):
        load_camera(tmp_path / "camera.yaml")


LENS = "[-0.2, 0.05, 0.001, 0]"
MATRIX = "[[520, 0, 318.5], [0, 525, 241], [0, 0, 1]]"
KALIBR = f"""\
cam0:
  cam_overlaps: []
  camera_model: pinhole
  distortion_coeffs: {LENS}
  distortion_model: radtan
  intrinsics: [520, 525, 318.5, 241]
  resolution: [640, 480]
  rostopic: /cam0/image_raw
"""


@pytest.mark.parametrize(
    "text",
    [
        f"image_size: [640, 480]\ncameraMatrix: {MATRIX}\ndistCoeffs: [{LENS}]",
        f"imageSize: {{width: 640, height: 480}}\nmtx: {MATRIX}\ndist: {LENS}\ndistance: 0.5",
        f"width: 640\nheight: 480\nK: {MATRIX}\ndist_coeffs: [[-0.2], [0.05], [0.001], [0]]",
        KALIBR,
    ],
    ids=range(4),
)
def test_other_programs_keys_give_the_same_lens(tmp_path, text):
    (tmp_path / "camera.yaml").write_text(text)
    expected = Camera(640, 480, 520, 525, 318.5, 241, (-0.2, 0.05, 0.001, 0))
    assert load_camera(tmp_path / "camera.yaml") == expected
    for marked in ("distortion_model: equidistant", "model: OPENCV_FISHEYE", "is_fisheye: true"):
        (tmp_path / "camera.yaml").write_text(text.replace("radtan", "equidistant") + f"\n{marked}")
        assert load_camera(tmp_path / "camera.yaml").fisheye


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"width: 640\nheight: 480\nk: {MATRIX}\nk1: -0.2", "'k1' may describe the lens"),
        (f"width: 640\nheight: 480\nk: {MATRIX}\nlens: {{radial: {LENS}}}", "'radial' may"),
        (f"width: 640\nheight: 480\nk: {MATRIX}\ndistortion: {{k1: -0.2}}", "must be a list"),
        (f"width: 640\nheight: 480\nk: {MATRIX}\nd: [0, 0, 0, 0]\ndist: {LENS}", "twice"),
        (
            f"width: 640\nheight: 480\nk: {MATRIX}\ndistortion_coefficients: []\ndist: {LENS}",
            "twice",
        ),
        (f"width: 640\nheight: 480\nk: {MATRIX}\nd: {{data: []}}\nk1: -0.2", "'k1' may"),
        (ROS_FILE + "is_fisheye: true", "marks a fisheye"),
        (KALIBR + KALIBR.replace("cam0", "cam1"), "2 cameras"),
        (KALIBR.replace("pinhole", "omni"), "only pinhole"),
        (KALIBR.replace("radtan", "fov"), "'fov' is not supported"),
    ],
    ids=range(10),
)
def test_a_lens_that_is_only_partly_understood_is_refused(tmp_path, text, cause):
    (tmp_path / "camera.yaml").write_text(text)
    with pytest.raises(SpatioError, match=cause):
        load_camera(tmp_path / "camera.yaml")


def test_notes_that_only_sound_like_a_lens_are_other_programs_business(tmp_path):
    (tmp_path / "camera.yaml").write_text(ROS_FILE + "camera_model: USB fisheye 170")
    assert load_camera(tmp_path / "camera.yaml") == CAMERA
    notes = "distortion: none\ndist_to_table: 0.5\nboard: {marker_dist: 0.02}"
    (tmp_path / "camera.yaml").write_text(f"width: 640\nheight: 480\nk: {MATRIX}\n{notes}")
    assert load_camera(tmp_path / "camera.yaml").is_ideal


def test_a_saved_calibration_reads_back(tmp_path):
    save_camera(tmp_path / "camera.yaml", CAMERA)
    loaded = load_camera(tmp_path / "camera.yaml")
    np.testing.assert_allclose(loaded.pose.rotation, POSE.rotation, atol=1e-12)
    assert (loaded.matrix.tolist(), loaded.distortion) == (
        CAMERA.matrix.tolist(),
        CAMERA.distortion,
    )


def test_undistorting_moves_a_dot_to_where_the_pinhole_puts_it():
    point = np.array([0.22, -0.15, 0.5])
    taken = cv2.projectPoints(
        point[None], np.zeros(3), np.zeros(3), CAMERA.matrix, np.array(CAMERA.distortion)
    )[0].ravel()
    image = cv2.circle(np.zeros((480, 640), np.uint8), taken.round().astype(int), 3, 255, -1)
    ideal = CAMERA.undistort(image)

    def centre(picture):
        return np.argwhere(picture > 127).mean(axis=0)[::-1]

    assert np.linalg.norm(taken - CAMERA.project(point)) > 10
    np.testing.assert_allclose(centre(ideal), CAMERA.project(point), atol=1)
    np.testing.assert_allclose(centre(CAMERA.distort(ideal)), taken, atol=1)
    np.testing.assert_allclose(CAMERA.distort_pixel(CAMERA.project(point)), taken, atol=1e-6)


@pytest.mark.parametrize("marked", ["distortion_model: equidistant", "fisheye_model: 1"])
def test_a_fisheye_lens_follows_the_equidistant_model(tmp_path, marked):
    terms = [-0.02, 0.01, -0.016, 0.007]
    (tmp_path / "fisheye.yaml").write_text(
        f"width: 640\nheight: 480\nk: [280, 0, 320, 0, 280, 240, 0, 0, 1]\nd: {terms}\n{marked}"
    )
    save_camera(tmp_path / "again.yaml", load_camera(tmp_path / "fisheye.yaml"))
    camera, ray = load_camera(tmp_path / "again.yaml"), np.array([0.8, 0.5])
    angle = np.arctan(np.linalg.norm(ray))
    bent = angle * (1 + sum(k * angle ** (2 * n) for n, k in enumerate(terms, 1)))
    taken, ideal = 280 * bent * ray / np.linalg.norm(ray) + [320, 240], 280 * ray + [320, 240]
    np.testing.assert_allclose(camera.undistort_pixels(taken), ideal, atol=1e-3)
    np.testing.assert_allclose(camera.distort_pixel(ideal), taken, atol=1e-3)
    image = cv2.circle(np.zeros((480, 640), np.uint8), taken.round().astype(int), 3, 255, -1)
    for picture, place in (
        (camera.undistort(image), ideal),
        (camera.distort(camera.undistort(image)), taken),
    ):
        np.testing.assert_allclose(np.argwhere(picture > 127).mean(axis=0)[::-1], place, atol=1.5)


def test_a_resized_camera_keeps_its_corners():
    small = CAMERA.resized(64, 64)
    np.testing.assert_allclose(
        small.rays([[-0.5, -0.5], [63.5, 63.5]]), CAMERA.rays([[-0.5, -0.5], [639.5, 479.5]])
    )


def test_poses_compose_and_invert():
    other, points = (
        Pose.looking_at([1, 2, 3], [0, 0, 0], roll=0.3),
        np.random.default_rng(0).normal(size=(5, 3)),
    )
    np.testing.assert_allclose((POSE @ other).apply(points), POSE.apply(other.apply(points)))
    np.testing.assert_allclose(other.inverse().apply([0, 0, 0]), [0, 0, 14**0.5], atol=1e-12)


def test_a_pose_that_looks_away_from_the_table_is_refused(tmp_path):
    pose = Pose.looking_at([0.53, 0.05, 0.42], [0.17, 0, 0.02])
    typed_as_wxyz = Pose.from_quaternion(pose.translation, pose.quaternion_wxyz)
    level = Pose.looking_at([0.8, 0, 0.15], [0, 0, 0.16])
    for name, each in {"wrong": typed_as_wxyz, "level": level}.items():
        save_camera(tmp_path / name, Camera.from_field_of_view(640, 480, 1.08, each))
    assert load_camera(tmp_path / "level").pose.translation[2] == 0.15
    with pytest.raises(SpatioError, match="looks away from the table"):
        load_camera(tmp_path / "wrong")
