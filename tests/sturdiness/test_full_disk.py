import resource

import numpy as np
import pytest
from spatio_perception.checkpoint import save_state
from spatio_perception.geometry.cloud import write_ply
from spatio_perception.io.images import save_image
from spatio_robot import Camera, SpatioError
from spatio_sim.rendering.video import encode_video
from torch import nn

IMAGE = np.random.default_rng(0).integers(0, 255, (96, 128, 3), np.uint8)
CAMERA = Camera.from_field_of_view(128, 96, 1.0)
WRITERS = {
    "a.ply": lambda path: write_ply(path, np.ones((96, 128), np.float32), IMAGE, CAMERA),
    "a.jpg": lambda path: save_image(path, IMAGE),
    "a.mp4": lambda path: encode_video(path, [IMAGE] * 3, (128, 96), 5),
    "a.safetensors": lambda path: save_state(nn.Linear(64, 64), path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_write_that_lacks_its_last_bytes_fails_and_keeps_the_old_file(tmp_path, name):
    WRITERS[name](tmp_path / name)
    whole, limits = (tmp_path / name).read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(whole) - 10, limits[1]))
    try:
        with pytest.raises((OSError, SpatioError)):
            WRITERS[name](tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [whole]
