"""A moved camera is noticed from the arm's outline. The renderer gives the outline here."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import binary_dilation
from scipy.spatial.transform import Rotation
from spatio_perception.scene.serialization import scene_from_json, scene_to_json
from spatio_policies import SkillsPolicy
from spatio_policies.grounding.camera_check import check_camera, match_arm
from spatio_robot import Pose, load_arm
from spatio_sim.rendering.renderer import Renderer
from spatio_sim.rollout import follow_policy
from spatio_sim.scene_sources import OracleSource
from spatio_sim.tasks.tasks import sample_episode
from spatio_sim.world.world import World


def turn(axis, degrees):
    return Pose(Rotation.from_euler(axis, degrees, degrees=True).as_matrix(), np.zeros(3))


CHANGES = {
    "none": lambda pose: pose,
    "partly seen": lambda pose: pose,
    "mirrored": lambda pose: pose,
    "pitched": lambda pose: pose @ turn("x", 2),
    "panned": lambda pose: pose @ turn("y", -2),
    "rolled": lambda pose: pose @ turn("z", 30),
    "slid": lambda pose: pose @ Pose(np.eye(3), np.array([0.015, 0, 0])),
    "base twisted": lambda pose: turn("z", 10) @ pose,
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_arm_does_not_move_if_the_camera_disagrees_with_its_calibration(change):
    episode = sample_episode("lift", np.random.default_rng(100_002))
    world, camera = World(episode.layout), episode.layout.camera
    with closing(Renderer(world.model)) as renderer:
        geoms = renderer.segment(world.data, camera.resized(camera.width // 2, camera.height // 2))
    mask = (geoms >= 0) & (world.model.body_rootid[world.model.geom_bodyid[geoms]] == 1)
    if change == "partly seen":
        mask[: int(np.percentile(np.nonzero(mask)[0], 35))] = False
    believed = replace(camera, base_from_camera=CHANGES[change](camera.pose))

    class Source(OracleSource):
        def look(self, instruction, since):
            seen = mask[:, ::-1] if change == "mirrored" else mask
            scene = replace(super().look(instruction, since), camera=believed, arm_mask=seen)
            return scene_from_json(scene_to_json(scene))  # as it travels between nodes

    policy = SkillsPolicy(world.kinematics, Source(world, episode.task), "")
    outcome = follow_policy(world, policy).outcome
    if change in ("none", "partly seen"):
        assert outcome.code == "done"
    else:
        assert (outcome.code, policy.has_moved) == ("miscalibrated", False)
        assert "calibration" in outcome.reason


def test_a_part_of_an_arm_at_the_pictures_edge_is_not_taken_for_another_part():
    episode = sample_episode("place", np.random.default_rng(100_008), arm=load_arm("ur5e"))
    world, camera = World(episode.layout), episode.layout.camera
    with closing(Renderer(world.model)) as renderer:
        geoms = renderer.segment(world.data, camera.resized(camera.width // 2, camera.height // 2))
    mask = (geoms >= 0) & (world.model.body_rootid[world.model.geom_bodyid[geoms]] == 1)
    # The model misses the lower link, and its outline of the upper one is a little too large.
    mask[int(np.percentile(np.nonzero(mask)[0], 50)) :] = False
    mask = binary_dilation(mask)
    scene = replace(OracleSource(world, episode.task).look("", 0), camera=camera, arm_mask=mask)
    match = match_arm(world.kinematics, scene, world.joints)
    assert match.shifted > match.overlap + 0.1 and match.stray > 0.01
    assert check_camera(world.kinematics, scene, world.joints) is None
