import numpy as np
import pytest
from PIL import Image
from spatio_perception.geometry.plane import Plane
from spatio_perception.io.depth_files import load_depth
from spatio_robot import Camera, Pose, SpatioError

CAMERA = Camera.from_field_of_view(64, 48, 1.0, Pose.looking_at([0.5, 0, 0.45], [0.2, 0, 0]))
IMAGE = np.zeros((48, 64, 3), np.uint8)
METRES = Plane.of(CAMERA).depth_along(CAMERA.ray_grid())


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
        ("a.npy", (1000 * METRES).astype(np.uint16), "float .npy in metres"),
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
