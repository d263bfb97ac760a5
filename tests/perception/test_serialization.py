"""A scene's JSON carries what is needed to fuse it with another camera's."""

import json
from dataclasses import replace

import numpy as np
import pytest
from spatio_perception import Scene, SceneObject
from spatio_perception.scene.serialization import scene_from_json, scene_to_json
from spatio_robot import Camera, Mount, Pose, SpatioError

RANDOM = np.random.default_rng(0)
MOUNT = Mount("gripper", Pose.looking_at([0, 0.05, 0.09], [0, 0, -0.2]))
POSE = Pose.looking_at([0.2, 0, 0.3], [0.25, 0, 0])
CAMERA = replace(Camera.from_field_of_view(640, 480, 1.4, POSE), mount=MOUNT, table_height=0.02)
MUG = replace(
    SceneObject("mug", "", 0.9, np.ones(3), 0.08, 0.1, 0.0, np.ones(2)),
    points=RANDOM.uniform(-1, 1, (50, 3)).astype(np.float32),
    appearance=RANDOM.uniform(-1, 1, 8),
    fits={"the mug": np.float32(0.75), "a bowl": 0.25},
)


@pytest.fixture
def content():
    scene = Scene(0.0, "base_link", (MUG,), {"a bowl": ()}, table_height=0.02, camera=CAMERA)
    return json.loads(json.dumps(scene_to_json(scene)))


def test_the_mount_and_an_unmatched_objects_fits_and_points_survive(content):
    scene = scene_from_json(content)
    (mug,), mount = scene.objects, scene.camera.mount
    assert (mug.fits, mount.link, scene.camera.table_height) == (MUG.fits, "gripper", 0.02)
    np.testing.assert_allclose(mug.points, MUG.points, atol=1e-4)
    np.testing.assert_allclose(mug.appearance, MUG.appearance, atol=1e-3)
    for read, written in (
        (mount.link_from_camera, MOUNT.link_from_camera),
        (scene.camera.pose, POSE),
    ):
        np.testing.assert_allclose(read.apply(MUG.points), written.apply(MUG.points), atol=1e-9)


def test_a_scene_from_before_those_keys_is_of_a_fixed_camera(content):
    del content["camera"]["mount"], content["objects"][0]["fits"], content["objects"][0]["points"]
    scene = scene_from_json(content)
    assert (scene.camera.mount, scene.objects[0].fits, scene.objects[0].points) == (None, {}, None)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda content: content["camera"].update(mount={}),
        lambda content: content["camera"]["mount"].update(link=3),
        lambda content: content["camera"]["mount"]["link_from_camera"].update(translation=[1]),
        lambda content: content["objects"][0].update(fits={"the mug": float("nan")}),
        lambda content: content["objects"][0].update(fits=[0.5]),
    ],
)
def test_a_broken_mount_or_fit_is_refused(content, spoil):
    spoil(content)
    with pytest.raises(SpatioError, match="malformed"):
        scene_from_json(content)
