"""The modules with the default weights, as a user meets them."""

import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from spatio_perception import Perceiver, load_image
from spatio_perception.io.images import save_image
from spatio_perception.scene.fusion import fuse
from spatio_perception.scene.serialization import scene_from_json, scene_to_json
from spatio_perception.scene.shortlists import Shortlist, with_shortlist
from spatio_perception.slots import SEEING
from spatio_policies import PolicyFactory
from spatio_policies.executor.doubts import doubt_about
from spatio_policies.grasping.presets import STANDARD
from spatio_policies.grounding.goals import Goal
from spatio_policies.motion.obstacles import padding_of
from spatio_policies.runtime.preview import StillSource
from spatio_policies.slots import ACTING
from spatio_research.methods.class_similarity_conformal.names import Cases, NameSets
from spatio_research.study.everyday_tables import everyday_episode, record_everyday_table
from spatio_research.study.tables import Table
from spatio_robot import Plugins
from spatio_robot.geometry.camera_file import save_camera
from spatio_sim.demo import demo_episode
from spatio_sim.rollout import follow_policy
from spatio_sim.world.world import World

LIFT = "pick up the strawberry"
LAYOUT = demo_episode(LIFT, None, "strawberry, lemon, bowl", 0).layout


@pytest.fixture(scope="module")
def image():
    with closing(World(LAYOUT)) as world:
        return world.photograph()


@pytest.fixture(scope="module")
def scene(everyday, image):
    return everyday.perceive(image, LAYOUT.camera, instruction=LIFT).scene


def fresh(everyday):
    """A perceiver that shares the model, and has no modules."""
    twin = everyday.stream()
    twin._describers, twin._adapters, twin._wrappers = [], [], []
    return twin


def lift(scene, asker=None, **chosen):
    """The outcome, and which object left the table."""
    world, pilot = World(LAYOUT), PolicyFactory().plug_in(Plugins(ACTING, **chosen))
    policy = pilot.start(world.kinematics, StillSource(scene), LIFT)
    policy.asker, policy.attempts = asker, 1
    rollout = follow_policy(world, policy)
    return rollout.outcome.code, rollout.moved


def test_regions_hold_the_true_centres_and_pad_the_collision_world(everyday, image, scene):
    from scipy.spatial import Delaunay

    plugins = Plugins(SEEING, uncertainty=["geometric_conformal:alpha=0.03"])
    seen = fresh(everyday).plug_in(plugins).perceive(image, LAYOUT.camera, instruction=LIFT).scene
    thing = seen.best("the strawberry")
    assert Delaunay(thing.region).find_simplex(LAYOUT.items[0].position) >= 0
    assert padding_of(thing, seen) > padding_of(scene.best("the strawberry"), scene)
    assert scene_from_json(json.loads(json.dumps(scene_to_json(seen)))).notes == {
        "geometric_conformal": "drew a 97% region round each object's centre"
    }


def test_a_shortlist_makes_the_arm_ask_and_the_answer_is_followed(scene):
    class Person:
        def ask(self, phrase, things, scene):
            self.things = things

        def answer(self):
            return [min(self.things, key=lambda one: one.distance_to(LAYOUT.items[1].position))]

    rows = tuple(row for row, one in enumerate(scene.objects) if not one.hollow)
    doubted = with_shortlist(scene, "the strawberry", Shortlist(rows, False))
    assert lift(doubted) == ("ambiguous", None)
    assert lift(fuse([doubted, doubted])) == ("ambiguous", None)
    assert lift(fuse([doubted, scene]))[1] == 0
    assert lift(doubted, Person())[1] == 1
    assert lift(with_shortlist(scene, "the strawberry", Shortlist((), True))) == ("ambiguous", None)
    absent = replace(scene, matches={"the strawberry": ()})
    assert not with_shortlist(absent, "the strawberry", Shortlist(rows, False)).best(
        "the strawberry"
    )


@pytest.mark.parametrize(
    "text", ["put the lemon next to the bowl", "lift the lemon nearest the bowl"]
)
def test_the_arm_does_not_go_by_a_thing_that_may_be_something_else(
    text, everyday, image, kinematics
):
    seen = everyday.perceive(image, LAYOUT.camera, instruction=text).scene
    plans = [
        PolicyFactory().start(kinematics, None, text).preview_all(one, np.array(LAYOUT.joints))
        for one in (seen, with_shortlist(seen, "the bowl", Shortlist((), True)))
    ]
    assert isinstance(plans[0], list) and plans[1].code in ("ambiguous", "absent")


def test_a_destination_may_be_off_only_as_far_as_the_thing_would_still_land_in_it(scene):
    thing, bowl = scene.best("the strawberry"), next(one for one in scene.objects if one.hollow)
    for share, code in ((0.2, None), (0.5, "uncertain")):
        doubtful = replace(bowl, region=bowl.position + np.array([[share * bowl.width, 0, 0]]))
        assert getattr(doubt_about(Goal(thing, doubtful), scene, ()), "code", None) == code


@pytest.mark.parametrize(("alpha", "is_ambiguous"), [(0.05, False), (0.0001, True)])
def test_a_clear_name_is_doubted_only_at_an_extreme_confidence(
    alpha, is_ambiguous, everyday, image
):
    plugins = Plugins(SEEING, uncertainty=[f"class_similarity_conformal:alpha={alpha}"])
    text = "put all the lemons in the bowl"
    seen = fresh(everyday).plug_in(plugins).perceive(image, LAYOUT.camera, instruction=text).scene
    assert ("the bowl" in seen.ambiguous) == is_ambiguous
    assert len(seen.matches[seen.intent.plan.steps[0].object.name]) == 1


@pytest.mark.parametrize("base", ["lac", "raps", "saps"])
def test_sets_of_objects_cover_as_promised(base, rng):
    def cases(count):
        chances = rng.dirichlet(np.full(6, 0.4), count)
        right = rng.multinomial(1, chances).astype(bool)
        return Cases(chances, rng.random(chances.shape), rng.random(chances.shape).round(), right)

    sets, test = NameSets("features", base).tuned(cases(500), 0.1, 500), cases(4000)
    covered = (sets.calibrated(cases(3000), 0.1, 3000)(test) & test.right).any(1)
    # The likeliest is in the set even past the threshold, which for SAPS adds much.
    assert 0.875 < covered.mean() < (0.99 if base == "saps" else 0.925)


def test_the_index_declines_by_its_share_and_the_ranking_starts_as_usual(scene):
    assert lift(scene, uncertainty=["nhsic_index:decline=0"])[1] == 0
    assert lift(scene, uncertainty=["nhsic_index:decline=1"]) == ("risky", None)
    goal = Goal(scene.best("the strawberry"), None)
    for module in ("cclrec", "sos_games"):
        advisers = PolicyFactory().plug_in(Plugins(ACTING, modules=[module])).advisers
        assert advisers.preset(goal, scene, 0)[0] == STANDARD != advisers.preset(goal, scene, 1)[0]


def test_a_log_goes_on_with_the_weights_that_it_was_begun_with(scene, shipped, image, tmp_path):
    def pilot(name):
        return PolicyFactory().plug_in(
            Plugins(ACTING, modules=[f"mamba_icl:log={tmp_path / name}"])
        )

    old = shipped.perceive(image, LAYOUT.camera).scene
    for name, seen in (("old.json", old), ("new.json", scene)):
        (risk,), goal = pilot(name).advisers.risks, Goal(seen.objects[0], None)
        for _ in range(20):
            risk.observe(goal, seen, False, 0)
        (again,) = pilot(name).advisers.risks
        # It declines, and after eleven refusals it is willing to try once more.
        assert [bool(again.objection(goal, seen)) for _ in range(12)] == [True] * 11 + [False]
    assert (pilot("old.json").choose_model(), pilot("new.json").choose_model()) == (
        "tabletop-0.2",
        None,
    )


def test_the_recommended_modules_report_in_the_output_and_the_overlay(
    everyday, image, command, tmp_path, monkeypatch
):
    monkeypatch.setattr(Perceiver, "load", lambda *_: fresh(everyday))
    save_image(tmp_path / "table.png", image)
    save_camera(tmp_path / "camera.yaml", LAYOUT.camera)
    plan = "plan", "table.png", LIFT, "--camera", "camera.yaml"
    with everyday.model.adaptations:
        plain, helped = command(*plan), command(*plan, "--modules", "recommended")
    listed = {row["name"] for row in command("modules", "list") if row["recommended"]}
    assert plain["modules"] == {} and set() < set(helped["modules"]) <= listed
    before, after = (load_image(tmp_path / one["overlay"]) for one in (plain, helped))
    assert (before[:20] != after[:20]).any()


def test_a_modules_own_flag_gives_it_options_among_the_recommended():
    everything = Plugins(ACTING, modules=["recommended"]).named(*ACTING)
    chosen = Plugins(ACTING, modules=["recommended"], planner=["symmetric_ot:epsilon=0.1"])
    assert "symmetric_ot" in everything and chosen.named("assignment") == [
        "symmetric_ot:epsilon=0.1"
    ]
    assert not Plugins((), modules=["recommended"]).notes()


def test_an_everyday_table_holds_real_attempts_on_what_was_named(everyday):
    record = json.loads(json.dumps(record_everyday_table(everyday, None, 0)))
    table = Table({"seed": 0, **record}, lambda number: everyday_episode(None, number).layout)
    assert list(record["names"].values()).count(None) == 3
    assert any(one.worked for one in table.standard_attempts)
    for attempt in (one for one in table.standard_attempts if one.worked):
        assert (
            attempt.thing.distance_to(table.layout.items[table.items[attempt.row]].position) < 0.03
        )


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["geometric_conformal", "class_similarity_conformal"])
def test_a_fit_for_the_default_weights_is_made_by_a_command_and_then_used(
    name, everyday, command, image, tmp_path, monkeypatch
):
    monkeypatch.setattr(Perceiver, "load", lambda *_: fresh(everyday))
    fitted = command("modules", "fit", name, "--scale", 0.03)
    save_image(tmp_path / "table.png", image)
    (seen,) = command("perceive", "table.png", "--modules", f"{name}:fit={fitted['file']}")
    assert name in seen["modules"]
    assert command("modules", "eval", name, "--scale", 0.03)["rows"]
