import cv2
import numpy as np
import pytest
from PIL import Image
from spatio_perception.geometry.plane import Plane
from spatio_perception.io import depth_files
from spatio_perception.io.depth_files import load_depth
from spatio_robot import Camera, Pose, SpatioError

CAMERA = Camera.from_field_of_view(64, 48, 1.0, Pose.looking_at([0.5, 0, 0.45], [0.2, 0, 0]))
IMAGE = np.zeros((48, 64, 3), np.uint8)
METRES = Plane.of(CAMERA).depth_along(CAMERA.ray_grid())
MILLIMETRES = (1000 * METRES).round().astype(np.uint16)


def saved(folder, name, values):
    with (path := folder / name).open("wb") as file:
        if name.lower().endswith(".npy"):
            np.save(file, values)
        else:
            Image.fromarray(values).save(file, "PNG")
    return path


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a.png", (1000 * METRES).round().astype(np.uint16)),
        ("A.PNG", (1000 * METRES).round().astype(np.uint16)),
        ("a.npy", METRES),
        ("a.npy", MILLIMETRES),
        ("a.npy", MILLIMETRES.astype(">i4")),
        ("A.NPY", np.asfortranarray(METRES[..., None].astype(">f4"))),
        ("a.npy", METRES[None].astype(np.float16)),
    ],
)
def test_each_form_gives_the_same_metres_and_holes(tmp_path, name, values):
    values = values.copy(order="K")
    values.squeeze()[0, 0] = 0
    depth = load_depth(saved(tmp_path, name, values), IMAGE, CAMERA)
    assert np.isnan(depth[0, 0])
    np.testing.assert_allclose(depth[1:], METRES[1:], atol=6e-4)


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("a.npy", 1000 * METRES, "unit is wrong"),
        ("a.png", METRES.round().astype(np.uint16), "unit is wrong"),
        ("a.png", (4000 * METRES).astype(np.uint16), "times that of the calibrated table"),
        ("a.png", (100 * METRES).astype(np.uint16), "times that of the calibrated table"),
        ("a.npy", (100 * METRES).astype(np.uint8), "float .npy in metres"),
        ("a.npy", METRES[::-1], "upside down or mirrored"),
        ("a.npy", METRES[::-1, ::-1], "upside down or mirrored"),
        ("a.npy", METRES[:0], r"of shape \(0, 64\)"),
        ("a.png", (100 * METRES).astype(np.uint8), "16-bit PNG"),
        ("a.png", IMAGE, "16-bit PNG"),
        ("a.npy", METRES.T, "does not fit the 64x48"),
        ("a.npy", 0 * METRES, "holes"),
        ("a.npy", np.array([{}]), "cannot be read"),
    ],
)
def test_a_wrong_size_or_unit_is_named(tmp_path, name, values, words):
    with pytest.raises(SpatioError, match=f"{name}: .*{words}"):
        load_depth(saved(tmp_path, name, values), IMAGE, CAMERA)


@pytest.mark.parametrize("name", ["a.png", "a.npy"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_file_that_was_cut_short_is_refused(tmp_path, name, share):
    path = saved(tmp_path, name, METRES if "npy" in name else (1000 * METRES).astype(np.uint16))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(SpatioError, match="cannot be read"):
        load_depth(path, IMAGE)


@pytest.mark.parametrize(
    ("name", "values", "holes"),
    [
        ("a.png", MILLIMETRES, [0, 65535]),
        ("a.pgm", MILLIMETRES, [0, 65535]),  # whose bytes are big-endian
        ("a.TIF", MILLIMETRES, [0, 65535]),
        ("a.tiff", METRES.astype(np.float32), [0, -1, np.nan, np.inf]),
        ("a.pfm", METRES.astype(np.float32), [0, -1, np.nan, np.inf]),  # whose rows run upwards
    ],
)
def test_what_opencv_saves_gives_the_same_metres_and_holes(tmp_path, name, values, holes):
    values, expected = values.copy(), METRES.copy()
    values[:30, : 15 * len(holes)], expected[:30, : 15 * len(holes)] = holes * 15, np.nan
    assert cv2.imwrite(str(tmp_path / name), values)
    np.testing.assert_allclose(load_depth(tmp_path / name, IMAGE, CAMERA), expected, atol=6e-4)


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1)])
def test_a_depth_image_is_turned_upright_like_a_picture(tmp_path, orientation, turns):
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(np.rot90(MILLIMETRES, turns)).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_allclose(load_depth(tmp_path / "a.png", IMAGE), METRES, atol=6e-4)


def test_a_file_that_would_be_read_in_part_or_rescaled_is_refused(tmp_path):
    image = Image.fromarray(MILLIMETRES)
    image.save(tmp_path / "a.tif", save_all=True, append_images=[image])
    (tmp_path / "a.pgm").write_bytes(b"P5 64 48 20000\n" + MILLIMETRES.astype(">u2").tobytes())
    for name, words in (("a.tif", "several images"), ("a.pgm", "maximum of 65535")):
        with pytest.raises(SpatioError, match=words):
            load_depth(tmp_path / name, IMAGE)


def test_the_size_is_refused_from_the_header_alone(tmp_path, monkeypatch):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", "u2", (7500, 10_000))
    with pytest.raises(SpatioError, match="over 64,000,000 pixels"):
        load_depth(tmp_path / "a.npy", IMAGE)
    path = saved(tmp_path, "a.png", MILLIMETRES)
    path.write_bytes(path.read_bytes()[:100])
    monkeypatch.setattr(depth_files, "MAX_PIXELS", 1000)
    with pytest.raises(SpatioError, match="over 1,000 pixels"):
        load_depth(path, IMAGE)
