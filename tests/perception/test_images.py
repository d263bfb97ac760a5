from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from spatio_perception import load_image
from spatio_perception.language.text import clean_text
from spatio_robot import SpatioError

RGB = np.random.default_rng(0).integers(0, 256, (24, 40, 3), dtype=np.uint8)
GREY = np.repeat(RGB[..., :1], 3, axis=2)


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (RGB[..., 0], GREY),
        (RGB[..., 0].astype(np.uint16) * 257, GREY),
        (RGB[..., ::-1].astype(np.uint16) * 257, RGB),
        (np.dstack([RGB[..., ::-1], np.full((24, 40), 255, np.uint8)]), RGB),
    ],
    ids=["grey", "16-bit grey", "16-bit colour", "RGBA"],
)
def test_every_pixel_format_gives_the_same_picture(tmp_path, stored, expected, suffix):
    cv2.imwrite(str(tmp_path / f"a{suffix}"), stored)
    np.testing.assert_array_equal(load_image(tmp_path / f"a{suffix}"), expected)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned a quarter clockwise
    Image.fromarray(np.rot90(RGB)).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(load_image(tmp_path / "a.png"), RGB)


def test_a_phones_heic_is_read_upright():
    # It stores 64x48 pixels, with a red mark at the top left, to be turned a quarter clockwise.
    image = load_image(Path(__file__).with_name("turned.heic"))
    assert image.shape == (64, 48, 3)
    np.testing.assert_allclose(image[8, 40], [220, 30, 30], atol=10)


def test_what_is_transparent_is_not_seen(tmp_path):
    Image.fromarray(np.dstack([RGB, np.zeros((24, 40), np.uint8)])).save(tmp_path / "a.png")
    assert load_image(tmp_path / "a.png").min() == 255


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_truncated_image_is_refused(tmp_path, name):
    Image.fromarray(RGB).save(tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:900])
    with pytest.raises(SpatioError, match="truncated"):
        load_image(tmp_path / name)


@pytest.mark.parametrize("size", [(4, 4), (9000, 9000)])
def test_absurd_sizes_are_refused(tmp_path, size):
    Image.new("1", size).save(tmp_path / "a.png")
    with pytest.raises(SpatioError, match=f"{size[0]}x{size[1]}"):
        load_image(tmp_path / "a.png")


def test_pasted_text_reads_like_typed_text():
    assert (
        clean_text("\ufeff \u201cPick\u00a0UP the\tred\u200b cube\u201d\r\n")
        == "pick up the red cube"
    )


@pytest.mark.parametrize(
    ("text", "cause"), [("", "empty"), (" \n...", "empty"), ("a" * 301, "at most 300")]
)
def test_unusable_text_is_refused(text, cause):
    with pytest.raises(SpatioError, match=cause):
        clean_text(text)
