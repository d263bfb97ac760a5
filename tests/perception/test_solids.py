"""Boxes in metres, checked against the renderer's own geometry."""

from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spatio_perception.geometry.cloud import heights_above_table
from spatio_perception.geometry.plane import Plane, fit_plane
from spatio_perception.geometry.solids import Solid, measured, settle, stand
from spatio_perception.geometry.windows import Window
from spatio_perception.model.config import OpenConfig
from spatio_perception.scene.segmentation import FIRST_OBJECT, TABLE
from spatio_perception.training.open.losses import window_targets
from spatio_sim.datasets.arrangement import sample_view
from spatio_sim.datasets.everyday import sample_frame
from spatio_sim.demo import demo_episode
from spatio_sim.rendering.renderer import Renderer
from spatio_sim.world.world import World


@pytest.mark.parametrize("seed", range(1, 7))
def test_labels_agree_with_the_picture_and_decode_to_their_own_boxes(seed, kinematics):
    _, labels = sample_frame(np.random.default_rng(seed), kinematics)
    camera, masks, depth = labels.camera, labels.masks, labels.depth.values
    assert np.abs(heights_above_table(depth, camera)[masks.owners == TABLE]).mean() < 0.003
    plane, boxes = Plane.of(camera), masks.visible_boxes()
    rows = np.flatnonzero(boxes[:, 2] > 0)
    windows = [Window.around(boxes[row], camera, plane) for row in rows]
    said = [
        window_targets(*pair, masks, depth, OpenConfig())
        for pair in zip(windows, rows, strict=True)
    ]
    for one in said:
        one["raised"], one["traits"] = 20 * one["raised"] - 10, one["traits"] - 0.5
    base_from_table = camera.pose @ plane.table_from_camera().inverse()
    errors = [
        np.linalg.norm(base_from_table.apply(solid.centre) - masks.boxes[row, :3])
        for row, solid in zip(rows, settle(windows, said, plane.table_from_camera()), strict=True)
    ]
    assert np.median(errors) < 1e-4
    assert max(errors) < 0.02
    for row in rows:
        seen = camera.pose.apply(
            (camera.ray_grid() * depth[..., None])[masks.owners == FIRST_OBJECT + row]
        )
        assert np.median(np.abs(seen[:, 2] - masks.boxes[row, 2])) < masks.boxes[row, 5] / 2 + 0.002


@pytest.mark.parametrize("name", ["book", "soda can", "apple"])
def test_a_sensors_points_give_the_true_box(name):
    layout = demo_episode(f"lift the {name}", None, name, 0).layout
    camera, (item,) = layout.camera, layout.items
    with closing(World(layout)) as world, closing(Renderer(world.model)) as renderer:
        depth = renderer.render(world.data, camera)[1]
        bodies = world.model.geom_bodyid[renderer.segment(world.data, camera)]
        mask = bodies == world.model.body("item0").id
    points = camera.pose.apply((camera.ray_grid() * depth[..., None])[mask])
    wrong = Solid(np.array([0, 0, 0.5]), np.ones(3), 0.0, item.round, item.flat_top, False)
    (solid,) = stand([measured(wrong, points, camera.pose.translation)])
    np.testing.assert_allclose(solid.centre, item.position, atol=0.005)
    np.testing.assert_allclose(solid.size, [item.length, item.width, item.height], atol=0.007)


@given(st.integers(0, 999))
def test_a_plane_is_fitted_past_clutter_and_holes(seed):
    rng = np.random.default_rng(seed)
    camera = sample_view(rng)
    true, rays = Plane.of(camera), camera.resized(24, 18).ray_grid().reshape(-1, 3)
    rays = rays[rays @ true.up < -0.2]
    depths = true.depth_along(rays) * rng.choice([1, 0.85, np.nan], len(rays), p=[0.7, 0.15, 0.15])
    fitted = fit_plane(rays, depths)
    assert (fitted.tilt_from(true), fitted.distance) == pytest.approx((0, true.distance), abs=2e-3)
