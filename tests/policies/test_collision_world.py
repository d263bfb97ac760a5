"""The collision world and the motion planner, against geometry and against the simulator's contacts."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from spatio_perception import Scene, SceneObject
from spatio_policies.motion import planner
from spatio_policies.motion.approach import leaning, solve_afresh
from spatio_policies.motion.collision import CollisionWorld
from spatio_policies.motion.obstacles import obstacles_in
from spatio_policies.motion.shape import shape_of
from spatio_robot import SO101, Camera, Pose, load_arm
from spatio_sim.scene_sources import OracleSource
from spatio_sim.tasks.tasks import sample_episode
from spatio_sim.world.world import World

NONE = np.empty((0, 3))


def box(x, y, side, height, **more):
    position = np.array([x, y, height / 2])
    return SceneObject("cube", "", 1.0, position, side, height, 0.0, np.zeros(2), **more)


def world_of(kinematics, things, carried=(), **scene):
    seen = Scene(0.0, "base_link", tuple(things), {}, **{"error": 0.0, **scene})
    return CollisionWorld(kinematics, obstacles_in(seen, things, NONE), carried)


def over(kinematics, x, y, z):
    bearing = kinematics.bearing(np.array([x, y]))
    return solve_afresh(kinematics, Pose(leaning(bearing, 0, bearing), np.array([x, y, z])))


@pytest.mark.parametrize("name", ["so101", "panda", "ur5e"])
def test_a_pose_that_is_called_free_touches_nothing_in_the_simulator(name):
    rng = np.random.default_rng(1)
    episode = sample_episode("everyday", rng, arm=load_arm(name))
    world = World(episode.layout)
    kinematics, scene = world.kinematics, OracleSource(world, episode.task).look("", 0)
    checker = CollisionWorld(kinematics, obstacles_in(scene, scene.objects, NONE)).checker()
    verdicts = []
    for _ in range(150):
        thing = scene.objects[rng.integers(len(scene.objects))]
        point = thing.position + rng.normal([0, 0, thing.height / 2], 0.025)
        if (joints := over(kinematics, *point)) is not None:
            world.data.qpos[: len(kinematics.configuration(joints))] = kinematics.configuration(
                joints
            )
            mujoco.mj_kinematics(world.model, world.data)
            depth = max(world.contacts_of(item).get("arm", 0) for item in range(len(scene.objects)))
            verdicts.append(((checker.gaps(joints)[checker.solid] >= 0).all(), depth))
    free, depths = np.array(verdicts).T
    assert depths[free == 1].max() < 0.002
    assert min((free == 1).sum(), (depths > 0.002).sum()) > 10


def test_an_obstacle_is_padded_by_its_uncertainty(kinematics):
    joints = over(kinematics, 0.2, 0, 0.05)
    lowest = kinematics.parts(joints).bottoms[-3:].min()
    thing = box(0.2, 0, 0.1, lowest - 0.01)
    doubtful = replace(thing, region=thing.position + np.array([[0.006, 0, 0]]))
    gaps = [world_of(kinematics, [one]).checker().gaps(joints)[0] for one in (thing, doubtful)]
    assert gaps == pytest.approx([0.009, 0.004], abs=1.5e-3)
    assert gaps[0] - gaps[1] == pytest.approx(0.005, abs=1e-4)


def test_what_is_held_collides_too(kinematics):
    pole, start = box(0.2, 0.08, 0.02, 0.06), over(kinematics, 0.2, 0, 0.04)
    bar = replace(box(0.2, 0, 0.02, 0.05), length=0.2, yaw=np.pi / 2)
    world = world_of(kinematics, [pole], shape_of(bar).pieces)
    assert world.checker().gaps(start)[0] > 0
    assert world.checker(kinematics.tool_pose(start).inverse()).gaps(start)[0] < 0


def test_a_fast_motion_stays_out_of_the_space_that_an_object_hides(kinematics):
    start, goal = over(kinematics, 0.1, 0.21, 0.04), over(kinematics, 0.1, -0.21, 0.04)
    screen = [box(0.38, 0, 0.05, 0.18)]
    camera = Camera.from_field_of_view(64, 48, 1.0, Pose.looking_at([0.8, 0, 0.35], [0.2, 0, 0]))
    assert len(planner.find_route(world_of(kinematics, screen).checker(), start, goal)) == 1
    checker = world_of(kinematics, screen, camera=camera).checker()
    route = planner.find_route(checker, start, goal)
    x, y, z = kinematics.tool_poses(np.array(list(checker.along([start, *route]))))[0].T
    # The line from the camera over the screen's far edge.
    behind = np.abs(y) < 0.025
    assert (z[behind] > 0.18 - (0.355 - x[behind]) * 0.17 / 0.445).all()


def test_the_search_finds_the_same_way_round_a_pole_every_time(kinematics, monkeypatch):
    monkeypatch.setattr(planner, "_plain_detours", lambda *_: ())
    checker = world_of(kinematics, [box(0.24, 0, 0.04, 0.3)]).checker()
    start, goal = over(kinematics, 0.16, 0.16, 0.05), over(kinematics, 0.16, -0.16, 0.05)
    route = planner.find_route(checker, start, goal)
    assert len(route) > 1
    np.testing.assert_array_equal(route, planner.find_route(checker, start, goal))
    for joints in checker.along([start, *route]):
        points = np.vstack(kinematics.hulls(joints))
        assert (np.abs(points - [0.24, 0, 0.15]) > [0.02, 0.02, 0.15]).any(1).all()


def test_there_is_no_route_through_a_wall(kinematics):
    wall = replace(box(0.3, 0, 0.02, 0.6), length=0.44)
    start, goal = (kinematics.facing(bearing, SO101.ready) for bearing in (-1.2, 1.2))
    behind = replace(box(-0.3, 0, 0.6, 0.6), length=0.6, position=np.array([-0.34, 0, 0.3]))
    assert planner.find_route(world_of(kinematics, [wall, behind]).checker(), start, goal) is None
