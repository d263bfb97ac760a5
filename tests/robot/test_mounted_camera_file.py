from dataclasses import replace

import numpy as np
import pytest
import yaml
from spatio_robot import SO101, Camera, Kinematics, Mount, Pose, SpatioError, load_camera
from spatio_robot.geometry.camera_file import save_camera

POSE = {"translation": [0.0, 0.05, 0.09], "quaternion_xyzw": [1, 0, 0, 0]}
LENS = {
    "image_width": 640,
    "image_height": 480,
    "camera_matrix": [400, 0, 320, 0, 400, 240, 0, 0, 1],
}


def test_a_placed_wrist_camera_is_saved_with_its_mount_and_without_its_pose(tmp_path):
    pose = Pose.looking_at([0.01, 0.05, 0.09], [0, 0, -0.2])
    camera = replace(
        Camera.from_field_of_view(640, 480, 1.2), mount=Mount("tool", pose), table_height=-0.01
    )
    save_camera(tmp_path / "wrist.yaml", Kinematics(SO101).placed(camera, SO101.ready))
    loaded = load_camera(tmp_path / "wrist.yaml")
    assert (loaded.base_from_camera, loaded.mount.link, loaded.table_height) == (
        None,
        "tool",
        -0.01,
    )
    points = np.eye(3)
    assert loaded.mount.link_from_camera.apply(points) == pytest.approx(pose.apply(points))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"link": "tool", "link_from_camera": POSE, "base_from_camera": POSE}, "Keep one"),
        ({"link": "tool"}, "link needs link_from_camera"),
        ({"link_from_camera": POSE}, "needs link,"),
        ({"lnik": "tool", "link_from_camera": POSE}, "needs link,"),
        ({"link": "tool", "link_form_camera": POSE}, "Did you mean link_from_camera"),
        ({"link": "", "link_from_camera": POSE}, "link"),
        ({"link": "tool", "link_from_camera": POSE | {"translation": [0, 5, 4]}}, "in metres"),
        ({"link": "tool", "link_from_camera": POSE | {"quaternion_xyzw": [0] * 4}}, "length 1"),
    ],
)
def test_a_doubtful_mount_is_refused(tmp_path, keys, cause):
    (tmp_path / "wrist.yaml").write_text(yaml.safe_dump(LENS | keys))
    with pytest.raises(SpatioError, match=cause):
        load_camera(tmp_path / "wrist.yaml")
