"""The skills on real physics, with true poses or with errors put into them."""

from dataclasses import replace

import numpy as np
import pytest
from spatio_perception import Intent
from spatio_policies import Outcome, SkillsPolicy, run_policy
from spatio_robot import SO101, Guard, Pose
from spatio_sim.rollout import SimulatedArm, roll_out
from spatio_sim.scene_sources import OracleSource, TimedSource
from spatio_sim.tasks.judges import Task
from spatio_sim.tasks.tasks import TASKS, sample_episode
from spatio_sim.world.catalogue import sample_item
from spatio_sim.world.layout import Layout, sample_camera
from spatio_sim.world.world import World

LIFT, PLACE, STACK = Task("lift", 0, None), Task("place", 0, 1), Task("stack", 0, 1)


def world_of(*things):
    rng = np.random.default_rng(0)
    items = tuple(replace(sample_item(rng, kind), yaw=0.0).at(*where) for kind, *where in things)
    return World(Layout(items, SO101.home, sample_camera(rng), None))


class AlteredSource(OracleSource):
    """``alter`` gets each true scene and the number of looks before it."""

    def __init__(self, world, task, alter):
        super().__init__(world, task)
        self.alter, self.count = alter, -1

    def look(self, instruction, since):
        self.count += 1
        return self.alter(super().look(instruction, since), self.count)


def shifted(scene, offset):
    thing = replace(scene.best("object"), position=scene.best("object").position + offset)
    return replace(
        scene, objects=(thing, *scene.objects[1:]), matches={**scene.matches, "object": (thing,)}
    )


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("task", TASKS)
def test_the_oracle_succeeds_by_contact_with_under_two_millimetres_of_penetration(task, seed):
    episode = sample_episode(task, np.random.default_rng(seed))
    world = World(episode.layout)
    assert not episode.task.achieved(world)
    rollout = roll_out(
        world, TimedSource(OracleSource(world, episode.task), world), episode.instruction
    )
    assert (rollout.outcome.code, episode.task.achieved(world)) == ("done", True)
    assert 0 < rollout.penetration < 0.002


@pytest.mark.parametrize("kind", ["cube", "ball", "cylinder"])
def test_friction_alone_holds_an_object_until_the_jaw_opens(kind):
    world = world_of((kind, 0.22, 0.0))
    roll_out(world, OracleSource(world, LIFT), "")
    world.step(world.data.ctrl.copy(), 10)
    assert LIFT.achieved(world)
    world.step(np.append(world.data.ctrl[:5], 1.2), 2)
    assert set(world.contacts_of(0)) == {"table"}


def test_a_missed_grasp_is_noticed_and_tried_again():
    world = world_of(("cube", 0.22, 0.08), ("bowl", 0.2, -0.1))
    eyes = AlteredSource(
        world, PLACE, lambda scene, count: shifted(scene, [0, 0.06 * (count == 0), 0])
    )
    assert roll_out(world, eyes, "").outcome.code == "done"
    assert PLACE.achieved(world)
    assert eyes.count == 2


def test_it_gives_up_and_says_so_when_every_grasp_misses():
    world = world_of(("cube", 0.22, 0.0))
    outcome = roll_out(
        world, AlteredSource(world, LIFT, lambda scene, _: shifted(scene, [0, 0.08, 0])), ""
    ).outcome
    assert outcome.code == "missed_grasp"
    assert "3 attempts" in outcome.reason


def test_an_object_that_falls_off_is_stacked_again():
    world = world_of(("cube", 0.22, 0.08), ("cube", 0.2, -0.08))

    def knock_off(scene, count):
        if count == 1:
            world.move_item(0, Pose(np.eye(3), np.array([0.24, 0.0, world.item(0).height / 2])))
        return OracleSource(world, STACK).look("", 0)

    rollout = roll_out(world, AlteredSource(world, STACK, knock_off), "")
    assert (rollout.outcome.code, STACK.achieved(world)) == ("done", True)


def test_a_second_object_goes_beside_the_first_on_a_plate():
    world = world_of(("cube", 0.22, 0.1), ("plate", 0.2, -0.08), ("cylinder", 0.19, -0.09, 0.004))
    roll_out(world, OracleSource(world, PLACE), "")
    assert PLACE.achieved(world)
    assert Task("place", 2, 1).achieved(world)


@pytest.mark.parametrize(
    ("things", "task", "code", "words"),
    [
        ([("cube", 0.52, 0.0)], LIFT, "out_of_reach", "cube is out of reach"),
        ([("cube", 0.2, 0.0), ("bowl", 0.4, 0.4)], PLACE, "out_of_reach", "bowl is out of reach"),
        ([("bowl", 0.2, 0.0)], LIFT, "impossible", "too wide"),
        ([("cube", 0.2, 0.0), ("ball", 0.2, 0.1)], STACK, "impossible", "stay on top"),
        ([("cube", 0.2, 0.0), ("cube", 0.2, 0.0, 0.035)], LIFT, "impossible", "Move it first"),
        ([("cube", 0.2, 0.0)], Task("stack", 0, 0), "impossible", "itself"),
        ([("cube", 0.2, 0.0, 0.004), ("bowl", 0.2, 0.0)], PLACE, "done", "already"),
    ],
)
def test_it_gives_a_reason_and_does_not_move(things, task, code, words):
    world = world_of(*things)
    outcome = roll_out(world, OracleSource(world, task), "").outcome
    assert (outcome.code, words in outcome.reason) == (code, True)
    np.testing.assert_allclose(world.joints, SO101.home, atol=0.01)


def test_an_absent_object_is_looked_for_behind_the_arm_and_then_refused():
    world = world_of(("cube", 0.2, 0.0))
    eyes = AlteredSource(world, LIFT, lambda scene, _: replace(scene, matches={"object": ()}))
    rollout = roll_out(world, eyes, "")
    assert (rollout.outcome.code, rollout.moved, eyes.count) == ("absent", None, 1)


def test_an_instruction_that_was_not_understood_moves_nothing():
    world = world_of(("cube", 0.2, 0.0))
    eyes = AlteredSource(
        world, LIFT, lambda scene, _: replace(scene, intent=Intent("", None, None, None))
    )
    assert roll_out(world, eyes, "").outcome.code == "not_understood"
    np.testing.assert_allclose(world.joints, SO101.home, atol=0.01)


def test_the_arm_holds_still_while_perception_is_silent(kinematics):
    world = world_of(("cube", 0.2, 0.0))
    policy = SkillsPolicy(kinematics, AlteredSource(world, LIFT, lambda *_: None), "")
    assert (
        run_policy(policy, SimulatedArm(world), Guard(kinematics, world.joints), time_limit=1).code
        == "timeout"
    )
    np.testing.assert_allclose(world.joints, SO101.home, atol=0.01)


def test_the_loop_stops_a_policy_before_it_hits_the_table(kinematics):
    class Diver:
        def step(self, state) -> np.ndarray | Outcome:
            return np.array([0, 1.2, 0.2, 0.2, 0, 0])

    world = world_of(("cube", 0.1, 0.3))
    outcome = run_policy(Diver(), SimulatedArm(world), Guard(kinematics, world.joints))
    assert (outcome.code, "table" in outcome.reason) == ("unsafe", True)


def test_what_the_last_instruction_lifted_is_put_back_before_the_next(kinematics):
    world, policy = world_of(("ball", 0.22, 0.08), ("cube", 0.2, -0.08)), None
    guard = Guard(kinematics, world.joints)
    for task in (LIFT, Task("lift", 1, None)):
        policy = SkillsPolicy(kinematics, OracleSource(world, task), "", after=policy)
        assert run_policy(policy, SimulatedArm(world), guard).code == "done"
    assert set(world.contacts_of(1)) == {"arm"}
    np.testing.assert_allclose(world.item(0).position, world.layout.items[0].position, atol=0.012)
