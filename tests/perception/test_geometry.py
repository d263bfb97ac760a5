"""The chain from labels to targets to instances to metres, and the depth's alignment."""

from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from spatio_perception.detection.tabletop.instances import Attributes, decode_instances
from spatio_perception.detection.tabletop.placement import place_instance
from spatio_perception.geometry import cloud
from spatio_perception.geometry.depth_sensor import fuse_sensor, register_sensor
from spatio_perception.model.config import ModelConfig
from spatio_perception.scene.obstacles import find_obstacles
from spatio_perception.training.targets import collate, frame_targets
from spatio_sim.datasets.training_data import label_world
from spatio_sim.scene_sources import true_object
from spatio_sim.world.catalogue import COLOURS, KINDS, sample_item
from spatio_sim.world.layout import Clutter, Layout, sample_camera
from spatio_sim.world.world import World

TUCKED = (1.8, -1.5, 0.35, 1.45, 0, 0)


@pytest.fixture(params=range(3))
def world(request):
    rng = np.random.default_rng(request.param)
    bowl, base = sample_item(rng, "bowl").at(0.22, -0.1), sample_item(rng, "cube").at(0.2, 0.02)
    items = (
        bowl,
        sample_item(rng, "cube").at(0.22, -0.1, 0.004),
        base,
        sample_item(rng, "ball").at(0.2, 0.02, base.height),
    )
    box = Clutter("box", (0.03, 0.03, 0.03), (0.2, 0.13, 0.03), (0, 0, 0), (1, 1, 1), 0.05)
    with closing(World(Layout(items, TUCKED, sample_camera(rng, items), 0, (box,)))) as world:
        yield world


def perfect_maps(labels):
    """What heads with no error at all would output."""
    targets = collate(
        [frame_targets(labels, ModelConfig(kinds=KINDS, colours=COLOURS), 32)], torch.device("cpu")
    )
    rows = targets["owner"].clamp(min=0)
    cells = torch.stack(torch.meshgrid(torch.arange(32), torch.arange(32), indexing="xy"), -1) + 0.5
    return Attributes(
        presence=torch.where(targets["owner"] >= 0, 9.0, -9.0),
        offset=targets["centre"][rows] - cells,
        **{name: targets[name][rows] for name in ("log_extent", "log_lift", "heading")},
        kind=9 * torch.eye(len(KINDS))[targets["kind"][rows]],
        colour=9 * torch.eye(len(COLOURS))[targets["colour"][rows]],
    )


def test_perfect_outputs_give_back_the_true_objects(world, tiny_config):
    labels = label_world(world, world.render()[1])
    found = [
        place_instance(one, labels.camera, labels.depth.values, tiny_config)
        for one in decode_instances(perfect_maps(labels), 0)
    ]
    visible = [true_object(world, index) for index in np.flatnonzero(labels.objects.visible)]
    assert len(found) == len(visible) >= 3
    for truth in visible:
        ours = min(found, key=lambda thing: np.linalg.norm(thing.position - truth.position))
        assert ours.label == truth.label
        np.testing.assert_allclose(
            [*ours.position, ours.width, ours.height],
            [*truth.position, truth.width, truth.height],
            atol=1e-4,
        )
        assert truth.kind != "cube" or np.cos(4 * (ours.yaw - truth.yaw)) > 0.999


def test_alignment_undoes_a_wrong_scale_and_tilt(world):
    camera, truth = (
        world.layout.camera,
        cv2.resize(world.render()[1], (64, 64), interpolation=cv2.INTER_NEAREST_EXACT),
    )
    rays = camera.resized(64, 64).ray_grid()
    wrong = (1 / (0.85 / truth + 0.2 * rays[..., 1] - 0.1 * rays[..., 0])).astype(np.float32)
    aligned = cloud.align_to_table(wrong, camera)
    assert np.median(np.abs(wrong / truth - 1)) > 0.1
    assert np.median(np.abs(aligned / truth - 1)) < 0.003
    np.testing.assert_array_equal(cloud.align_to_table(wrong, camera), aligned)


def test_depth_that_shows_no_table_is_not_aligned(world):
    noise = np.random.default_rng(0).uniform(0.2, 3, (64, 64)).astype(np.float32)
    assert cloud.align_to_table(noise, world.layout.camera) is None


def test_unnamed_geometry_is_an_obstacle_and_named_objects_are_not(world):
    objects = [true_object(world, index) for index in range(4)]
    points = find_obstacles(world.render()[1], world.layout.camera, objects)
    low = points[points[:, 2] < 0.08]
    assert (np.abs(low[:, :2] - [0.2, 0.13]).max(axis=1) < 0.035).sum() > 20
    assert all(thing.distance_to(point) > thing.width / 2 for thing in objects for point in low)


def test_a_depth_sensor_corrects_a_wrong_height_and_its_holes_are_filled(world, tiny_config):
    depth, camera = world.render()[1], world.layout.camera
    instances = decode_instances(perfect_maps(label_world(world, depth)), 0)
    on_the_table = replace(
        next(one for one in instances if one.kind.argmax() == KINDS.index("ball")), lift=0.0
    )
    errors = [
        np.linalg.norm(
            place_instance(on_the_table, camera, depth, tiny_config, sensor).position
            - world.item(3).position
        )
        for sensor in (None, register_sensor(depth, camera))
    ]
    assert errors[1] < 0.004 < 0.02 < errors[0]
    holed = np.where(np.arange(camera.width) < 100, np.nan, depth)
    fused = fuse_sensor(1.3 * depth, register_sensor(holed, camera))
    assert np.median(np.abs(fused / cv2.resize(depth, fused.shape[::-1]) - 1)[:, :40]) < 0.005
