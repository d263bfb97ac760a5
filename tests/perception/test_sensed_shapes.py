"""What a depth sensor shows of containers and supports, on pictures that MuJoCo's rays make."""

import mujoco
import numpy as np
import pytest
from spatio_perception.detection.masks import Segment
from spatio_perception.detection.stacks import unstacked
from spatio_perception.geometry.solids import Solid, level_points, measured, stand
from spatio_robot import Camera, Pose

EYE = np.array([0.25, 0, 0.5])
GUESS = Solid(np.zeros(3), np.ones(3), 0.0, round=True, flat_top=False, hollow=True)


def vessel(foot, lip, bottom, top):
    """Return a floor, and rings of beads that widen from one radius to the other."""
    floor = f'<geom type="cylinder" size="{foot} .001" pos="0 0 {bottom + 0.001}"/>'
    wall = (
        f'<geom type="capsule" size=".003" fromto="{foot * x} {foot * y} {bottom + 0.003} '
        f'{lip * x} {lip * y} {top - 0.003}"/>'
        for x, y in zip(np.cos(np.arange(90) / 14.3), np.sin(np.arange(90) / 14.3), strict=True)
    )
    return floor + "".join(wall)


def sense(thing, others=""):
    """Return the thing's mask, and the (H, W, 3) points of the picture."""
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><worldbody><geom type="plane" size="1 1 1"/>{others}'
        f"<body>{thing}</body></worldbody></mujoco>"
    )
    data, camera = mujoco.MjData(model), Camera.from_field_of_view(90, 90, 0.32)
    mujoco.mj_kinematics(model, data)
    rays = camera.ray_grid() @ Pose.looking_at(EYE, [0, 0, 0.05]).rotation.T
    points, mask, hit = np.empty_like(rays), np.empty((90, 90), bool), np.zeros(1, np.int32)
    for pixel in np.ndindex(90, 90):
        way = mujoco.mj_ray(model, data, EYE, rays[pixel].astype(float), None, 1, -1, hit)
        points[pixel], mask[pixel] = EYE + way * rays[pixel], model.geom_bodyid[hit[0]] == 1
    return mask, points


TEA = '<geom type="cylinder" size=".04 .025" pos="0 0 .025"/>'


@pytest.mark.parametrize(
    ("thing", "hollow", "count"),
    [
        ('<geom type="cylinder" size=".035 .04" pos="0 0 .04"/>', False, 1),
        (vessel(0.025, 0.05, 0, 0.05), True, 1),
        (vessel(0.04, 0.044, 0, 0.08) + TEA, True, 1),
        (vessel(0.04, 0.04, 0, 0.04) + vessel(0.015, 0.05, 0.035, 0.085), True, 2),
    ],
    ids=["can", "bowl", "mug of tea", "bowl on a pot"],
)
def test_a_lid_is_no_opening_and_a_stack_is_two_things(thing, hollow, count):
    mask, points = sense(thing)
    solid = measured(GUESS, points[mask], EYE)
    segment = Segment(None, {}, 0.9, np.array([0, 0, 90, 90]), mask)
    assert (solid.hollow, len(unstacked(segment, solid, points))) == (hollow, count)


@pytest.mark.parametrize("shelf", [0.0, 0.03])
def test_a_bowl_stands_on_a_shelf_that_was_not_detected(shelf):
    board = f'<geom type="box" size=".07 .07 .001" pos="0 0 {shelf - 0.001}"/>'
    mask, points = sense(vessel(0.025, 0.05, shelf, shelf + 0.05), board)
    (solid,) = stand([measured(GUESS, points[mask], EYE)], level_points(points))
    assert solid.centre[2] - solid.size[2] / 2 == pytest.approx(shelf, abs=0.004)
