from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from spatio_perception.scene.tracking import ObjectTracker
from spatio_policies import SkillsPolicy
from spatio_policies.grounding.watching import sighting
from spatio_policies.slots import PolicyPlugins
from spatio_robot import SO101, Kinematics
from spatio_sim.benchmarks.episodes import run_episodes
from spatio_sim.benchmarks.eval_policies import load_eval_policy
from spatio_sim.rollout import follow_policy, roll_out
from spatio_sim.scene_sources import OracleSource, TimedSource
from spatio_sim.tasks.judges import Task
from spatio_sim.tasks.tasks import sample_episode
from spatio_sim.world import hand
from spatio_sim.world.catalogue import sample_item
from spatio_sim.world.world import World


def episode_of(task, seed=0):
    return sample_episode(task, np.random.default_rng(100_000 + seed), "validation")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("watching", [True, False])
def test_a_slid_object_is_caught_only_by_eyes_that_watch(seed, watching):
    episode = episode_of("moving", seed)
    with closing(World(episode.layout)) as world:
        eyes = OracleSource(world, episode.task)
        rollout = roll_out(world, TimedSource(eyes, world) if watching else eyes, "")
        assert episode.task.achieved(world) == watching, rollout.outcome


def test_the_hand_slides_the_target_alone_and_leaves_it_at_rest():
    episode = episode_of("moving", 4)
    with closing(World(episode.layout)) as world:
        start, places = world.item_positions().copy(), []
        eyes = TimedSource(OracleSource(world, episode.task), world)
        rollout = roll_out(world, eyes, "", lambda: places.append(world.item_positions().copy()))
    grasp = next(n for n, one in enumerate(rollout.snapshots) if "grasping" in one.activity)
    shifts = np.linalg.norm(places[grasp] - start, axis=1)
    assert hand.DISTANCES[0] - 0.002 < shifts[0] < hand.DISTANCES[1] + 0.002
    assert max(*shifts[1:], np.abs(places[grasp] - places[grasp - 5]).max()) < 0.001


def test_a_scene_comes_as_late_as_the_model_took():
    episode = episode_of("moving")
    with closing(World(episode.layout)) as world:
        slow = OracleSource(world, episode.task)
        slow.seconds, eyes = 0.72, TimedSource(slow, world)
        while (scene := eyes.look("", 0.0)) is None:
            world.step(world.joints, 0.1)
        assert (scene.stamp, world.time) == pytest.approx((0, 0.8))


def test_a_false_alarm_delays_the_grasp_and_does_not_move_it():
    class Fooled(OracleSource):
        def glance(self, instruction):
            scene = self.look(instruction, 0)
            thing, *others = scene.objects
            ghost = replace(thing, position=thing.position + np.array([0.015, 0, 0]))
            return replace(scene, objects=(ghost, *others))

    episode = episode_of("lift")
    with closing(World(episode.layout)) as world:
        assert roll_out(world, Fooled(world, episode.task), "").outcome.code == "done"
        assert episode.task.achieved(world)


@pytest.mark.parametrize("until", [0.9, np.inf])
def test_a_doubtful_picture_breaks_off_the_reach_and_ends_the_work_if_it_lasts(until):
    class Darkened(OracleSource):
        def look(self, instruction, since):
            scene = super().look(instruction, since)
            return replace(scene, familiar=not 0.4 < world.time < until)

    episode, activities = episode_of("lift"), set()
    with closing(World(episode.layout)) as world:
        eyes = TimedSource(Darkened(world, episode.task), world)
        policy = SkillsPolicy(Kinematics(SO101), eyes, "", only_familiar=True)
        outcome = follow_policy(world, policy, lambda: activities.add(policy.activity)).outcome
    assert outcome.code == ("unfamiliar" if until == np.inf else "done")
    assert any("grasping" in activity for activity in activities) == (outcome.code == "done")


def test_a_risk_is_asked_about_the_new_place_and_learns_nothing_from_a_broken_off_reach():
    episode, observed = episode_of("moving"), []
    with closing(World(episode.layout)) as world:
        start = world.item_positions()[0].copy()
        risk = SimpleNamespace(
            objection=lambda goal, _: goal.object.distance_to(start) > 0.02 and "Not there.",
            observe=lambda *seen: observed.append(seen),
        )
        eyes = TimedSource(OracleSource(world, episode.task), world)
        policy = SkillsPolicy(Kinematics(SO101), eyes, "", advisers=PolicyPlugins([risk]))
        assert follow_policy(world, policy).outcome.reason.endswith("Not there.")
    assert (policy.grasps_tried, observed) == (1, [])


def test_neither_a_twin_nor_a_half_hidden_thing_counts_as_a_sighting():
    episode = episode_of("lift")
    with closing(World(episode.layout)) as world:
        scene = OracleSource(world, episode.task).look("", 0)
    thing = scene.objects[0]
    twin, slid = (
        replace(thing, position=thing.position + np.array([0, y, 0])) for y in (0.06, -0.04)
    )

    def seen(*things):
        tracker = ObjectTracker()
        before = replace(scene, objects=tracker.update([thing, twin]))
        return sighting(before.objects[0], before, replace(scene, objects=tracker.update(things)))

    assert seen(twin, slid).position is slid.position
    assert seen(twin) is None
    assert seen(replace(slid, width=0.6 * thing.width)) is None
    assert seen(replace(slid, position=slid.position + np.array([0, 0, 0.02]))) is None


@pytest.mark.parametrize("change", ["bowl moved", "twin in the bowl", "out of reach"])
def test_it_takes_a_clear_look_before_it_acts_on_more_than_a_slide(change):
    class Misled(OracleSource):
        """While the arm is low, the target seems to have gone elsewhere."""

        def glance(self, instruction):
            return self.look(instruction, 0)

        def look(self, instruction, since):
            scene = super().look(instruction, since)
            thing, *others, bowl = scene.objects
            if world.time < 0.5 or misled[-1:] == ["moving clear"]:
                return scene
            place = thing.position * [1.15 if change == "bowl moved" else 1.7, 1, 1]
            if change == "bowl moved":
                bowl = replace(bowl, position=bowl.position + np.array([0.05, 0, 0]))
            elif change == "twin in the bowl":
                place = np.append(bowl.position[:2], thing.position[2] + 0.004)
            return replace(scene, objects=(replace(thing, position=place), *others, bowl))

    def note():
        if policy.activity == "moving clear":
            misled.append(policy.activity)

    items = [sample_item(np.random.default_rng(0), kind) for kind in ("cube", "bowl")]
    layout = replace(
        episode_of("place").layout,
        items=(items[0].at(0.2, 0.05), items[1].at(0.2, -0.06)),
        clutter=(),
    )
    with closing(World(layout)) as world:
        task, misled = Task("place", 0, 1), []
        policy = SkillsPolicy(Kinematics(SO101), Misled(world, task), "")
        assert follow_policy(world, policy, note).outcome.code == "done"
        assert (task.achieved(world), policy.grasps_tried) == (True, 1 if "twin" in change else 2)


def test_the_shipped_model_follows_it_from_the_camera(shipped, monkeypatch):
    # A fixed latency, so that the result does not depend on this machine's speed.
    latency = property(lambda _: 0.2, lambda *_: None)
    monkeypatch.setattr("spatio_sim.scene_sources.CameraSource.seconds", latency, raising=False)
    evaluated = load_eval_policy("skills", lambda _: shipped, "cpu")
    (record,) = run_episodes({1: episode_of("moving", 1)}, evaluated)
    assert (record["success"], record["outcome"]) == (True, "done")
