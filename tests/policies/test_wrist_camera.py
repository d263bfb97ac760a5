"""A camera on the arm, in real physics. Its scenes are oracles of what lies in its picture."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from spatio_perception import Scene, SceneObject
from spatio_perception.language.intents import intent_of
from spatio_perception.scene.plans import TaskPlan
from spatio_policies import CameraRig
from spatio_policies.grasping.sampler import sample_grasps
from spatio_policies.grounding.self_filter import without_gripper
from spatio_policies.grounding.viewpoints import close_views, work_offset
from spatio_robot import SO101, load_arm
from spatio_sim.rollout import roll_out
from spatio_sim.scene_sources import OracleSource
from spatio_sim.tasks.tasks import sample_episode
from spatio_sim.world.arms import kinematics_of
from spatio_sim.world.world import World
from spatio_sim.world.wrist import wrist_camera


def thing_at(position, side=0.03, height=0.03, **more):
    return SceneObject("block", "", 0.9, np.array(position), side, height, 0.0, np.zeros(2), **more)


def shares(camera, point):
    return camera.project(camera.pose.inverse().apply(point)) / [camera.width, camera.height]


class Wrist(OracleSource):
    def __init__(self, world, task):
        super().__init__(world, task)
        self.camera = wrist_camera(SO101)

    def look(self, instruction, since):
        scene = super().look(instruction, since)
        camera = kinematics_of(SO101).placed(self.camera, self._world.joints)

        def shown(things):
            return tuple(
                one for one in things if abs(shares(camera, one.position) - 0.5).max() < 0.5
            )

        matches = {name: shown(found) for name, found in scene.matches.items()}
        return replace(
            scene, objects=shown(scene.objects), matches=matches, camera=camera, error=Scene.error
        )


class Misjudging(OracleSource):
    """It takes the object for 7 % nearer than it is, as RGB may."""

    def look(self, instruction, since):
        scene, camera = super().look(instruction, since), self._world.layout.camera
        (true,), eye = scene.matches["object"], camera.pose.translation
        seen = replace(true, position=eye + 0.93 * (true.position - eye))
        objects = tuple(seen if one is true else one for one in scene.objects)
        matches = {**scene.matches, "object": (seen,)}
        return replace(scene, objects=objects, matches=matches, camera=camera, error=Scene.error)


@pytest.mark.parametrize("seed", range(2))
def test_a_wrist_camera_alone_finds_the_things_and_places_one(seed):
    episode = sample_episode("place", np.random.default_rng(100_000 + seed), "validation")
    with closing(World(episode.layout)) as world:
        rollout = roll_out(world, CameraRig(carried=[Wrist(world, episode.task)]), "")
        assert rollout.outcome.code == "done" and episode.task.achieved(world)


def test_a_wrist_camera_is_not_aimed_for_a_sentence_that_is_declined():
    class Puzzled(Wrist):
        def look(self, instruction, since):
            intent = intent_of(instruction, TaskPlan(reason="No such action."), [])
            return replace(super().look(instruction, since), intent=intent)

    episode = sample_episode("lift", np.random.default_rng(100_000), "validation")
    with closing(World(episode.layout)) as world:
        start = world.joints.copy()
        rollout = roll_out(world, CameraRig(carried=[Puzzled(world, episode.task)]), "juggle")
        assert rollout.outcome.code == "not_understood"
        assert world.joints == pytest.approx(start, abs=0.02)


def test_a_closer_look_mends_a_misjudged_distance_before_the_first_grasp():
    episode = sample_episode("lift", np.random.default_rng(100_000), "validation")
    with closing(World(episode.layout)) as world:
        true = world.item_positions()[episode.task.object].copy()
        fixed, wrist = Misjudging(world, episode.task), Wrist(world, episode.task)
        assert np.linalg.norm(fixed.look("", 0).best("object").position - true) > 0.025
        rollout = roll_out(world, CameraRig([fixed], [wrist]), "")
        activities = [one.activity.split()[0] for one in rollout.snapshots]
        assert episode.task.achieved(world) and "moving" not in activities
        assert activities.index("taking") < activities.index("reaching")


@pytest.mark.parametrize("name", ["so101", "panda"])
@pytest.mark.parametrize("bearing", [-0.8, 0.5])
def test_a_close_view_has_the_thing_in_its_middle(name, bearing):
    arm = load_arm(name)
    kinematics, camera = kinematics_of(arm), wrist_camera(arm)
    way = np.linalg.norm(work_offset(kinematics)) * np.array([np.cos(bearing), np.sin(bearing)])
    thing = thing_at([*(kinematics.pan_axis + way), 0.015])
    placed = kinematics.placed(camera, next(close_views(kinematics, camera, thing, False)))
    assert shares(placed, thing.position) == pytest.approx([0.5, 0.5], abs=0.05)
    assert np.linalg.norm(placed.pose.translation - thing.position) < 0.3


def test_its_own_finger_is_no_object_though_rgb_lays_it_on_the_table():
    kinematics, joints = kinematics_of(SO101), np.array(SO101.home)
    camera = kinematics.placed(wrist_camera(SO101), joints)
    eye, finger = camera.pose.translation, kinematics.tool_pose(joints).apply([-0.005, 0, 0.01])
    places = eye + 2.5 * (finger - eye), camera.pose.apply([0, 0, 0.3])
    things = tuple(thing_at(place, points=place[None], id=n) for n, place in enumerate(places))
    scene = Scene(0.0, "base_link", things, {"block": things}, np.array(places), camera=camera)
    cleaned = without_gripper(kinematics, scene, joints)
    assert [one.id for one in cleaned.matches["block"]] == [1] and len(cleaned.obstacles) == 1


@pytest.mark.parametrize(("neck", "width"), [(0.012, 0.027), (0.03, 0.06)])
def test_a_bottle_is_taken_by_its_neck_and_a_jar_by_its_sides(neck, width):
    angles, heights = np.meshgrid(np.linspace(0, 6.28, 20), np.linspace(0, 0.15, 25))
    radii = np.where(heights > 0.11, neck, 0.03)
    points = np.dstack([0.3 + radii * np.cos(angles), radii * np.sin(angles), heights])
    thing = thing_at([0.3, 0, 0.075], 0.06, 0.15, points=points.reshape(-1, 3))
    assert sample_grasps(thing)[0].width == pytest.approx(width, abs=0.003)
