from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest
from spatio_perception.io.images import save_image
from spatio_robot.geometry.camera_file import save_camera
from spatio_sim.demo import demo_episode
from spatio_sim.world.world import World


@pytest.fixture(scope="session")
def footage(tmp_path_factory):
    """Three pictures of tables as files, with the truth about them."""
    folder = tmp_path_factory.mktemp("footage")
    layouts = [
        demo_episode(None, None, "red cube, blue ball, bowl", seed).layout for seed in range(3)
    ]
    camera, images, depths = layouts[0].camera.resized(320, 240), [], []
    for number, layout in zip((1, 2, 10), layouts, strict=True):
        with closing(World(replace(layout, camera=camera))) as world:
            image, depth = world.render()
        save_image(folder / "images" / f"shot {number}.png", image)
        images.append(image)
        depths.append(depth)
    save_camera(folder / "camera.yaml", camera)
    return SimpleNamespace(
        folder=folder / "images",
        calibration=folder / "camera.yaml",
        camera=camera,
        images=images,
        depths=depths,
        layouts=layouts,
    )


@pytest.fixture
def label(command, tiny_dino, tmp_path):
    """Runs spatio data label, with no depth teacher unless one is named, and opens the set."""
    from spatio_perception.data.dataset import Dataset

    def run(source, *options, status=0, out="set"):
        teachers = [] if "--depth-teacher" in options else ["--depth-teacher", "none"]
        result = command(
            "data",
            "label",
            source,
            "--out",
            out,
            "--token-teacher",
            tiny_dino,
            *teachers,
            *options,
            status=status,
        )
        return result if status else Dataset(tmp_path / out)

    return run
