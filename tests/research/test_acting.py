"""Choosing a module changes what the arm does, in real physics."""

from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from spatio_perception.language.intents import plan_of
from spatio_policies import PolicyFactory
from spatio_policies.executor.agenda import Agenda
from spatio_policies.grasping.presets import STANDARD
from spatio_policies.grounding.assignment import Nearest, share_out
from spatio_policies.grounding.goals import Goal
from spatio_policies.motion.path_problem import STATIONS
from spatio_policies.slots import ACTING, PolicyPlugins
from spatio_research.study.attempts import FAILURES
from spatio_research.study.small_tables import record_small_table, small_layout
from spatio_research.study.tables import Table
from spatio_robot import Plugins
from spatio_sim.demo import demo_episode
from spatio_sim.rollout import roll_out
from spatio_sim.scene_sources import OracleSource
from spatio_sim.tasks.tasks import sample_episode
from spatio_sim.world.world import World

LAYOUT, LIFT = demo_episode(None, None, "red cube,blue ball,bowl", 0).layout, "lift the red cube"


def pilot_with(**chosen):
    return PolicyFactory().plug_in(
        Plugins(ACTING, **{flag: [text] for flag, text in chosen.items()})
    )


def look(perceiver):
    with closing(World(LAYOUT)) as world:
        return perceiver.perceive(world.photograph(), LAYOUT.camera, instruction=LIFT).scene


@pytest.fixture(scope="module")
def scene(shipped):
    return look(shipped)


def lift(scene, pilot=None):
    """Whether the cube left the table, and what the policy said if not."""
    rollout = roll_out(World(LAYOUT), SimpleNamespace(look=lambda *_: scene), LIFT, pilot=pilot)
    return "lifted" if rollout.moved == 0 else rollout.outcome.code


@pytest.mark.parametrize(
    ("module", "doubt"),
    [("geometric_conformal", "uncertain"), ("class_similarity_conformal", "ambiguous")],
)
@pytest.mark.thorough
def test_a_conformal_set_lets_a_clear_view_through_but_not_at_any_confidence(
    module, doubt, plugged
):
    assert lift(look(plugged(uncertainty=module))) == "lifted"
    assert lift(look(plugged(uncertainty=f"{module}:alpha=0.0001"))) == doubt


def test_the_difficulty_index_declines_a_hemmed_in_cube(scene):
    cube, pilot = scene.best(scene.intent.object), pilot_with(uncertainty="nhsic_index")
    around = 0.032 * np.array([[1, 0, 0], [0, 1, 0], [-0.7, -0.7, 0]])
    crowd = tuple(replace(cube, colour="green", position=cube.position + step) for step in around)
    assert lift(scene, pilot) == "lifted"
    assert lift(replace(scene, objects=scene.objects + crowd), pilot) == "risky"


def test_recent_failures_are_remembered_from_run_to_run(scene, tmp_path):
    goal = Goal(scene.best(scene.intent.object), None)

    def after(worked):
        (risk,) = pilot_with(uncertainty=f"mamba_icl:log={tmp_path / 'log.json'}").advisers.risks
        for _ in range(20):
            risk.observe(goal, scene, worked, 0)
        return pilot_with(uncertainty=f"mamba_icl:log={tmp_path / 'log.json'}")

    assert lift(scene, after(False)) == "risky"
    assert after(True).advisers.risks[0].objection(goal, scene) is None


@pytest.mark.parametrize("chosen", [{"router": "cclrec"}, {"planner": "sos_games"}])
def test_a_retry_takes_another_grasp_than_the_default(chosen, scene, kinematics):
    goal, pilots = (
        Goal(scene.best(scene.intent.object), None),
        (pilot_with(**chosen), PolicyFactory()),
    )
    assert pilots[0].advisers.preset(goal, scene, 1)[0] != STANDARD
    ours, plain = (
        pilot.start(kinematics, None, LIFT).plan(goal, scene, 1).grasp for pilot in pilots
    )
    assert not np.allclose(ours.descent, plain.descent)


def validation(task, seed):
    episode = sample_episode(task, np.random.default_rng(100_000 + seed), "validation")
    world = World(episode.layout)
    return episode, world, OracleSource(world, episode.task)


def test_transport_carries_less_than_nearest_first_and_the_sort_is_done():
    pilot, savings = pilot_with(planner="symmetric_ot"), []
    for seed in range(8):
        seen = validation("sort", seed)[2].look("", 0)
        _, options = Agenda(plan_of(seen.intent), 0.05).sharing(seen)
        plans = (share_out(options, own.assign) for own in (Nearest(), pilot.advisers.assignment))
        savings.append(
            np.subtract(
                *(sum(g.object.distance_to(g.destination.position) for g in plan) for plan in plans)
            )
        )
    assert min(savings) >= -1e-9 and max(savings) > 0.01
    episode, world, eyes = validation("sort", int(np.argmax(savings)))
    assert roll_out(world, eyes, "", pilot=pilot).outcome.code == "done" and episode.task.achieved(
        world
    )


def test_each_path_planner_takes_its_own_way_round():
    paths = set()
    for pilot in (PolicyFactory(), pilot_with(planner="momst"), pilot_with(planner="lora_mcl")):
        episode, world, eyes = validation("obstacle", 1)
        rollout = roll_out(world, eyes, "", pilot=pilot)
        assert episode.task.achieved(world), rollout.outcome
        paths.add(
            np.array(
                [one.qpos for one in rollout.snapshots if "carrying" in one.activity]
            ).tobytes()
        )
    assert len(paths) == 3


def test_a_planners_route_through_the_obstacle_or_of_nonsense_never_moves_the_arm():
    def propose(course):
        return [
            np.linspace(*course.ends[:, 1:], STATIONS),
            np.full((STATIONS, 2), np.nan),
            np.zeros(3),
        ]

    _, world, eyes = validation("obstacle", 1)
    start = world.joints
    rollout = roll_out(
        world,
        eyes,
        "",
        pilot=PolicyFactory(advisers=PolicyPlugins(path=SimpleNamespace(propose=propose))),
    )
    assert rollout.outcome.code == "blocked" and np.allclose(world.joints, start, atol=0.02)


def test_a_study_table_holds_real_attempts_on_what_was_seen(shipped):
    table = Table({"seed": 1, **record_small_table(shipped, 1)}, small_layout)
    assert table.standard_attempts and {len(one.failures) for one in table.standard_attempts} == {
        len(FAILURES)
    }
    errors = [
        table.scene.objects[row].distance_to(np.array(table.layout.items[item].position))
        for row, item in table.real
    ]
    assert np.median(errors) < 0.005 and any(one.worked for one in table.standard_attempts)
