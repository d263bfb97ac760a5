"""Whole sentences, carried out in physics with true poses."""

import os
from importlib.metadata import EntryPoint

import numpy as np
import pytest
from naming import NamingSource, world_of
from spatio_perception.parsing.parser import LocalParser
from spatio_policies import Outcome, SkillsPolicy, skills
from spatio_policies.runtime.console import Console
from spatio_policies.skills.lift import Lift
from spatio_robot import Guard, Pose
from spatio_sim.rollout import follow_policy
from spatio_sim.tasks.chore_judge import Chore, ChoresTask
from spatio_sim.tasks.judges import support_of

RED, BLUE, GREEN = ("red cube", 0.22, 0.1), ("blue cube", 0.22, 0.0), ("green cube", 0.15, 0.16)
BOWL = ("white bowl", 0.18, -0.14)


def follow(world, sentence, on_tick=None, asker=None):
    policy = SkillsPolicy(world.kinematics, NamingSource(world), sentence)
    policy.asker = asker
    return follow_policy(world, policy, on_tick and (lambda: on_tick(policy)))


def supports(world):
    return [support_of(world, index) for index in range(len(world.layout.items))]


def test_a_step_goes_to_where_an_earlier_one_put_its_destination():
    world = world_of(RED, BLUE, GREEN)
    outcome = follow(world, "red on blue; green on red").outcome
    assert (outcome.code, len(outcome.steps_done), supports(world)) == ("done", 2, [1, None, 0])


def test_all_the_cubes_are_stacked_with_the_broadest_at_the_bottom():
    world = world_of((*RED, 0, 0.026), (*BLUE, 0, 0.038), (*GREEN, 0, 0.032))
    assert (follow(world, "stack all the cubes").outcome.code, supports(world)) == (
        "done",
        [2, None, 1],
    )


def test_a_side_is_not_judged_by_what_the_plan_has_put_away():
    for sentence, expected in (
        ("put the right cube in the bowl and the left cube on the plate", [2, 3]),
        ("put the cubes on the right in the bowl", [2, None]),
    ):
        world = world_of(RED, ("red cube", 0.24, -0.02), BOWL, ("white plate", 0.1, 0.19))
        assert (follow(world, sentence).outcome.code, supports(world)[:2]) == ("done", expected)


def test_everything_but_one_goes_in():
    world = world_of(RED, BLUE, ("green ball", 0.15, 0.16), BOWL)
    outcome = follow(world, "put everything except the blue cube in the bowl").outcome
    assert (outcome.code, supports(world)) == ("done", [3, None, 3, None])


@pytest.mark.parametrize(
    ("phrase", "meant"),
    [
        ("the big cube", 1),
        ("the smallest cube", 0),
        ("the cube on the plate", 2),
        ("the cube next to the ball", 0),
        ("the cube between the ball and the plate", 1),
        ("the leftmost cube", 2),
    ],
)
def test_a_thing_is_chosen_by_its_size_or_its_place(phrase, meant):
    world = world_of(
        ("red cube", 0.15, 0.16, 0, 0.024),
        ("red cube", 0.21, 0.01, 0, 0.038),
        ("red cube", 0.2, -0.14, 0.004, 0.03),
        ("blue ball", 0.21, 0.15),
        ("white plate", 0.2, -0.14),
    )
    policy, sentence = SkillsPolicy(world.kinematics, None, ""), f"lift {phrase}"
    goal, _ = policy.preview(NamingSource(world).look(sentence, 0), world.joints)
    assert goal.object.id == meant


@pytest.mark.parametrize(
    ("words", "least", "most"),
    [
        ("put the red cube to the left of the blue cube", (0.19, -0.11), (0.25, -0.035)),
        ("put the red cube behind the blue cube", (0.11, -0.03), (0.185, 0.03)),
        ("put the red cube between the blue cube and the green cube", (0.15, -0.11), (0.21, -0.07)),
        ("move the red cube 5 cm to the right", (0.205, 0.14), (0.235, 0.16)),
        ("push the red cube to the right", (0.195, 0.135), (0.245, 0.2)),
    ],
)
def test_it_ends_on_the_table_where_the_words_say(words, least, most):
    world = world_of(RED, BLUE, ("green cube", 0.14, -0.18))
    rollout = follow(world, words)
    place = world.item_positions()[0, :2]
    assert (rollout.outcome.code, rollout.displaced) == ("done", {0})
    assert (least < place).all() and (place < most).all(), place
    assert (rollout.moved is None) == words.startswith("push")
    assert rollout.chores.achieved(world)


def test_a_thing_is_put_in_and_taken_out_again_and_the_judge_needs_both():
    world = world_of(RED, BOWL)
    assert follow(world, "put the cube in the bowl, then take it out").outcome.code == "done"
    put, out = Chore("put", 0, "in", (1,)), Chore("take_out", 0)
    assert set(world.contacts_of(0)) == {"table"}
    assert ChoresTask.of([put, out]).achieved(world)
    assert not ChoresTask.of([out, put]).achieved(world)
    assert not ChoresTask.of([Chore("push", 0, "left_of")]).achieved(world)


@pytest.mark.parametrize(
    ("sentence", "code", "words"),
    [
        ("put the red cube in the bowl, then lift the mug", "absent", "Step 2 of 2"),
        (
            "put the red cube on the blue one, then lift the blue cube",
            "impossible",
            "Move it first",
        ),
        ("put the red cube in the bowl and put the green cube there", "out_of_reach", "Step 2"),
        ("pick up the red cube and the blue cube", "impossible", "one thing at a time"),
        ("put both cubes in the bowl", "ambiguous", "asks for 2, and 3"),
        ("put the red cube in the blue cube", "impossible", "not open at the top"),
        ("push the ball to the left", "impossible", "roll"),
        ("push the red cube into the bowl", "impossible", "only over the table"),
        ("take the red cube out of the bowl", "absent", "out of the bowl"),
        ("put it in the bowl", "not_understood", "Nothing is in the gripper"),
        ("if it is empty, put the ball in the bowl", "not_understood", '"if it is empty"'),
    ],
)
def test_a_plan_that_cannot_be_finished_is_not_begun(sentence, code, words):
    world = world_of(RED, BLUE, ("green cube", 0.0, 0.48), ("red ball", 0.15, 0.17), BOWL)
    rollout = follow(world, sentence)
    assert (rollout.outcome.code, words in rollout.outcome.reason) == (code, True), rollout.outcome
    assert not rollout.displaced


def test_a_failure_says_which_steps_were_done():
    def take_away(policy):
        if policy.activity == "setting it down":
            world.move_item(1, Pose(np.eye(3), np.array([0.6, 0.0, 0.02])))

    world = world_of(RED, BLUE, BOWL)
    outcome = follow(world, "put the red cube and the blue cube in the bowl", take_away).outcome
    assert (outcome.code, outcome.steps_done) == ("out_of_reach", ("put the red cube in the bowl",))
    assert "Step 2 of 2" in outcome.reason


def test_a_tower_that_falls_during_a_later_step_is_not_called_done():
    def topple(policy):
        if policy.activity == "lifting the green cube":
            world.move_item(0, Pose(np.eye(3), np.array([0.28, 0.05, 0.02])))

    world = world_of(RED, BLUE, GREEN, BOWL)
    outcome = follow(world, "put red on blue, and green in the bowl", topple).outcome
    assert (outcome.code, "did not stay" in outcome.reason) == ("misplaced", True)


def test_stop_ends_the_motion_at_once_and_it_means_what_is_held():
    def stop(policy):
        if policy.activity.startswith("carrying") and not stopped:
            stopped.append(world.joints)
            policy.stop()

    world, stopped = world_of(RED, BOWL, ("blue cube", 0.22, 0.0)), []
    source, guard = NamingSource(world), Guard(world.kinematics, world.joints)
    first = SkillsPolicy(world.kinematics, source, "put the red cube in the bowl")
    assert follow_policy(world, first, lambda: stop(first), guard).outcome.code == "cancelled"
    np.testing.assert_allclose(world.joints, stopped[0], atol=0.03)
    second = SkillsPolicy(world.kinematics, source, "put it on the blue cube", first)
    rollout = follow_policy(world, second, guard=guard)
    assert (rollout.outcome.code, supports(world)) == ("done", [2, None, None])
    assert not any("grasping" in one.activity for one in rollout.snapshots)


def console_with(text):
    said, (reading, writing) = [], os.pipe()
    os.write(writing, text.encode())
    os.close(writing)
    return Console(reading, said.append, None), said


@pytest.mark.parametrize(
    ("typed", "lifted"),
    [
        ("2\n", 1),
        ("the left one\n", 1),
        ("eh?\nred\n", 0),
        ("near the ball", 0),
        ("none\n", None),
        ("", None),
    ],
)
def test_it_asks_which_one(typed, lifted):
    world, (console, said) = world_of(RED, BLUE, ("green ball", 0.15, 0.17)), console_with(typed)
    rollout = follow(world, "lift the cube", asker=console)
    assert said[:2] == [
        'Which one is "the cube"?',
        "  1. the red cube, on the right, near the green ball",
    ]
    assert (rollout.moved, rollout.outcome.code) == (
        lifted,
        "ambiguous" if lifted is None else "done",
    )


def test_stop_goes_ahead_of_the_lines_that_wait_and_drops_them():
    console, _ = console_with(
        "\ufefflift the cube\r\nlift the ball\nSTOP\n...\npush the box left\nquit\nlift it"
    )
    assert list(iter(console.next_instruction, None)) == ["stop", "push the box left"]


class Weigh(Lift):
    def verify(self, arm, looker, goal, plan, before):
        grams = 1000 * (yield from arm.weigh())
        yield from arm.put_back()
        return Outcome("done", f"It weighs {grams:.0f} g."), before


def test_a_skill_plugs_in_by_its_entry_point(monkeypatch):
    entry = EntryPoint("weigh", f"{__name__}:Weigh", "spatio.skills")
    monkeypatch.setattr(skills, "entry_points", lambda group, name: [entry] * (name == "weigh"))
    world, sentence = world_of(RED), "please weigh the red cube"
    source = NamingSource(world)
    source.plans[sentence] = LocalParser(skills=["weigh"]).parse(sentence)
    rollout = follow_policy(world, SkillsPolicy(world.kinematics, source, sentence))
    assert (rollout.outcome.code, rollout.outcome.reason[:9], rollout.moved) == (
        "done",
        "It weighs",
        0,
    )
