"""Grasps and placements from geometry, on real physics with true shapes."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from spatio_policies import SkillsPolicy, run_policy
from spatio_robot import SO101, Guard, load_arm
from spatio_sim.rollout import SimulatedArm, follow_policy, roll_out
from spatio_sim.scene_sources import OracleSource
from spatio_sim.tasks.judges import Task
from spatio_sim.tasks.tasks import sample_episode
from spatio_sim.world.arms import with_arm
from spatio_sim.world.catalogue import parse_items
from spatio_sim.world.layout import Clutter, Layout, sample_camera
from spatio_sim.world.world import World

LIFT, PLACE = Task("lift", 0, None), Task("place", 0, 1)


def world_of(names, *spots, arm="so101", clutter=(), **changes):
    """``changes`` apply to the first item."""
    rng = np.random.default_rng(0)
    first, *others = parse_items(rng, names)
    items = (
        item.at(*spot)
        for item, spot in zip([replace(first, **changes), *others], spots, strict=True)
    )
    layout = Layout(tuple(items), SO101.home, sample_camera(rng), None, clutter)
    return World(with_arm(layout, load_arm(arm)))


def attempt(world, task, source=OracleSource, on_tick=None):
    policy = SkillsPolicy(world.kinematics, source(world, task), "")
    return policy, follow_policy(world, policy, on_tick)


@pytest.mark.parametrize("name", ["so101", "panda", "ur5e", "launch/config/example_arm.yaml"])
def test_each_arm_puts_an_everyday_thing_in_its_place_and_moves_nothing_else(name, pytestconfig):
    arm = load_arm(pytestconfig.rootpath / name if "/" in name else name)
    episode = sample_episode("everyday", np.random.default_rng(100_001), arm=arm)
    world = World(episode.layout)
    rollout = roll_out(world, OracleSource(world, episode.task), "")
    assert (rollout.outcome.code, episode.task.achieved(world)) == ("done", True)
    assert rollout.displaced <= episode.task.named


def test_the_so101_takes_a_tennis_ball_and_opens_no_further_than_a_dice_needs():
    openings = {}
    for name in ("tennis ball", "dice"):
        world = world_of(name, (0.22, 0.02))
        policy, rollout = attempt(world, LIFT)
        assert (rollout.outcome.code, LIFT.achieved(world)) == ("done", True)
        grasp, gripper = policy.latest_plan.grasp, SO101.gripper
        value = gripper.closed + grasp.opening * (gripper.open - gripper.closed)
        openings[name] = world.kinematics.jaw.gap_at(value), world.layout.items[0].width
    assert openings["tennis ball"][1] > 0.06
    assert openings["dice"][0] < openings["dice"][1] + 0.02


def test_a_container_that_is_too_wide_to_span_is_taken_by_its_rim():
    world = world_of("bowl", (0.2, 0), arm="panda")
    policy, rollout = attempt(world, LIFT)
    assert world.layout.items[0].width > world.layout.arm.gripper.max_width
    assert (rollout.outcome.code, set(world.contacts_of(0))) == ("done", {"arm"})
    assert policy.latest_plan.grasp.width < 0.03


def test_a_tall_thing_far_away_is_taken_with_a_tilted_gripper():
    world = world_of("red cylinder", (0.39, 0), height=0.1)
    policy, _ = attempt(world, LIFT)
    assert LIFT.achieved(world)
    assert world.kinematics.tool_pose(policy.latest_plan.grasp.across).rotation[2, 2] < np.cos(0.45)


def test_a_thing_goes_on_the_free_part_of_a_top_that_is_partly_taken():
    world = world_of("red cube, book, blue cube", (0.2, 0.13), (0.21, -0.07), (0.21, -0.07))
    book, other = world.item(1), world.pose_of(2)
    world.move_item(
        2, replace(other, translation=other.translation + np.array([0, 0, book.height]))
    )
    task = Task("stack", 0, 1)
    _, rollout = attempt(world, task)
    assert (rollout.outcome.code, task.achieved(world), rollout.displaced) == ("done", True, {0})


def test_too_wide_is_refused_with_the_measure():
    world = world_of("red cube", (0.22, 0), width=0.085, height=0.085)
    outcome = attempt(world, LIFT)[1].outcome
    assert outcome.code == "impossible"
    assert "8.5 cm wide" in outcome.reason
    assert "7.0 cm" in outcome.reason


@pytest.mark.parametrize(("mass", "code"), [(0.2, "done"), (0.5, "impossible")])
def test_too_heavy_is_weighed_and_put_back(mass, code):
    world = world_of("red cube, bowl", (0.2, 0.08), (0.2, -0.08))
    body = world.model.body("item0")
    body.inertia, body.mass = body.inertia * mass / body.mass, mass
    mujoco.mj_setConst(world.model, world.data)
    world.restart(SO101.home)
    _, rollout = attempt(world, PLACE)
    assert (rollout.outcome.code, PLACE.achieved(world)) == (code, code == "done"), rollout.outcome
    if code != "done":
        assert float(rollout.outcome.reason.split("about ")[1].split()[0]) == pytest.approx(
            mass, abs=0.1
        )
        assert set(world.contacts_of(0)) == {"table"}


@pytest.mark.parametrize("arm", ["so101", "panda"])
def test_a_descent_onto_something_unseen_backs_off_before_any_motor_is_overloaded(arm):
    class Blind(OracleSource):
        def look(self, instruction, since):
            return replace(super().look(instruction, since), obstacles=np.empty((0, 3)))

    lid = Clutter("box", (0.05, 0.05, 0.003), (0.22, 0, 0.055), (0, 0, 0), (1, 1, 1), 0.05)
    world, loads = world_of("red cube", (0.22, 0), arm=arm, clutter=(lid,)), []
    _, rollout = attempt(world, LIFT, Blind, lambda: loads.append(np.abs(world.load).max()))
    assert rollout.outcome.code == "missed_grasp"
    assert "met something" in rollout.outcome.reason
    # The guard stops the arm after five control periods at 0.9.
    assert np.convolve(np.array(loads) >= 0.9, np.ones(5), "valid").max() <= 2


@pytest.mark.parametrize("activity", ["grasping", "lifting", "carrying", "setting"])
def test_after_a_cancel_the_next_instruction_drops_nothing(activity):
    world = world_of("red cube, bowl, green ball", (0.2, 0.1), (0.2, -0.1), (0.26, 0))
    first, ticks = SkillsPolicy(world.kinematics, OracleSource(world, PLACE), ""), 0
    arm, guard = SimulatedArm(world), Guard(world.kinematics, world.joints)
    while ticks < (32 if activity == "grasping" else 12):
        arm.send(guard.admit(first.step(arm.read())))
        ticks += first.activity.startswith(activity)
    for _ in range(10):
        arm.send(guard.brake())
    task, speeds = Task("lift", 2, None), []

    def note_falling():
        speeds.append(world.speed_of(0) * (not world.contacts_of(0)))

    second = SkillsPolicy(world.kinematics, OracleSource(world, task), "", after=first)
    assert run_policy(second, arm, guard, on_tick=note_falling).code == "done"
    assert set(world.contacts_of(0)) == {"table"}
    assert max(speeds) < 0.3


def test_a_scene_with_a_number_that_is_not_finite_moves_nothing():
    class Broken(OracleSource):
        def look(self, instruction, since):
            return replace(super().look(instruction, since), obstacles=np.full((1, 3), np.nan))

    policy, rollout = attempt(world_of("red cube", (0.22, 0)), LIFT, Broken)
    assert (rollout.outcome.code, policy.has_moved) == ("uncertain", False)


@pytest.mark.parametrize("arm", ["panda", "ur5e"])
def test_a_bottle_is_taken_by_its_neck_and_set_down_upright(arm):
    world = world_of("bottle, plate", (0.24, 0.14), (0.22, -0.12), arm=arm)
    policy, rollout = attempt(world, PLACE)
    assert (rollout.outcome.code, PLACE.achieved(world)) == ("done", True)
    assert world.kinematics.tool_pose(policy.latest_plan.grasp.across).rotation[2, 2] > 0.95
    assert policy.latest_plan.grasp.width < 0.8 * policy.goal.object.width
    assert world.pose_of(0).rotation[2, 2] > 0.99


def test_a_thing_is_dropped_into_a_cup_that_is_too_narrow_for_the_fingers():
    world = world_of("dice, mug", (0.2, 0.1), (0.2, -0.1), arm="panda")
    assert (attempt(world, PLACE)[1].outcome.code, PLACE.achieved(world)) == ("done", True)
