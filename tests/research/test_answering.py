"""Choosing a module changes how the model runs, or what it answers."""

import copy
import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch
from spatio_perception import Perceiver, Visuals
from spatio_perception.model.shipped import TABLETOP, TABLETOP_FINGERPRINT, choose_model
from spatio_perception.slots import ANSWERING
from spatio_research.common.probing import Probe, probe_of
from spatio_research.fits import Fit, shipped_path
from spatio_research.methods.continuation_modes.plugin import UNSURE
from spatio_research.methods.fg_ttl.plugin import Learner
from spatio_research.study.questions import mark, taught_answer
from spatio_research.study.quizzes import everyday_quiz, point_quiz
from spatio_robot import Plugins, SpatioError
from spatio_sim.datasets.tabletop.generate import generate_tabletop
from spatio_sim.demo import demo_episode
from spatio_sim.world.world import World

LAYOUT = demo_episode(None, None, "red cube,blue ball,bowl", 0).layout
COUNT, FAR = "How many cubes are there?", "How far is the red cube from the bowl, in centimetres?"


@pytest.fixture(scope="module")
def image():
    with closing(World(LAYOUT)) as world:
        return world.photograph()


def ask(perceiver, image, *questions, longest=8):
    return perceiver.answerer("module").answer(Visuals([image]), questions, longest)


@pytest.fixture
def by_default(everyday):
    """Gives the default weights' "auto" with one module, and that module."""

    def plug_in(choice):
        plugins, perceiver = Plugins(ANSWERING, modules=[choice]), copy.copy(everyday)
        perceiver._wrappers, perceiver._adapters, perceiver._describers = [], [], []
        (module,) = (one for slot in ANSWERING for one in plugins.all(slot))
        assert module.note == "" and choose_model(None, plugins) is None
        return perceiver.plug_in(plugins).answerer(), module

    yield plug_in
    everyday.model.adaptations.close()
    everyday.model.alterations.clear()


def test_only_what_was_made_with_the_old_weights_calls_for_them(tmp_path):
    def chosen(choice):
        return choose_model(None, Plugins(ANSWERING, modules=[choice]))

    for name in ("deferred_routing", "depth_scaling"):
        assert (chosen(name), chosen(f"{name}:fit={shipped_path(name, TABLETOP)}")) == (
            None,
            TABLETOP,
        )
    Fit("fg_ttl", TABLETOP_FINGERPRINT).save(state := tmp_path / "state")
    assert (chosen("fg_ttl"), chosen(f"fg_ttl:state={state}")) == (None, TABLETOP)


def test_the_taught_answers_get_full_marks_and_wrong_ones_none():
    order, *lengths = point_quiz(0).questions
    for question in (order, *lengths, *everyday_quiz(0).questions):
        assert mark(taught_answer(question), question) > 0.7
    wrong = [replace(one, truth=2 * one.truth) for one in lengths]
    wrong.append(replace(order, truth="AB".replace(order.truth, "")))
    for question, other in zip((*lengths, order), wrong, strict=True):
        assert mark(taught_answer(other), question) == 0


def test_a_probe_of_the_default_weights_answers_as_their_module_does(everyday):
    asked = point_quiz(0)
    texts, probe = [one.text for one in asked.questions[:2]], probe_of(everyday, asked.image)
    said = [answer.text for answer in ask(everyday, asked.image, *texts, longest=12)]
    assert [probe.text(probe.sample(text, 1, 12, None)[0]) for text in texts] == said
    assert said[0].endswith("is nearer")


@pytest.mark.thorough
def test_the_default_router_has_the_scene_measure_with_the_calibration(by_default, image):
    answerer, router = by_default("deferred_routing")
    visuals = Visuals([image], cameras=[LAYOUT.camera])
    far, described = answerer.answer(visuals, [FAR, "Describe the table."], 8)
    assert (far.details["route"], far.details["scale"]) == ("scene", "calibration")
    assert described.details["route"] != "scene" and "sent 1 of 2 questions to scene" in router.note


def test_a_routers_fit_for_another_answer_module_is_refused(by_default, tmp_path):
    fit = Fit.load("deferred_routing", None)
    replace(fit, notes={**fit.notes, "answer_module": "another"}).save(tmp_path / "fit")
    with pytest.raises(SpatioError, match="another answer module"):
        by_default(f"deferred_routing:fit={tmp_path / 'fit'}")


@pytest.mark.thorough
def test_modes_are_those_of_the_question_as_auto_put_it_to_the_module(by_default, image):
    answerer, modes = by_default("continuation_modes:samples=6,limit=0,beta=16")
    visuals = Visuals([image]).with_points({"P": (100, 200), "Q": (250, 120)})
    far, count = answerer.answer(visuals, ["How far is P from Q?", COUNT])
    assert (far.text, count.text) == (UNSURE, "1") and "modes" not in count.details
    assert all(mode["answer"].endswith("cm apart") for mode in far.details["modes"])
    assert any(mode["attribution"]["top left"] for mode in far.details["modes"])
    assert modes.note.endswith("withheld 1 of 2 answers")


@pytest.mark.thorough
def test_the_default_weights_learn_from_a_description(by_default, everyday, image):
    answerer, learning = by_default("fg_ttl")
    (answer,) = answerer.answer(Visuals([image]), ["Describe the picture in detail."], 24)
    assert (answer.details["updates"], learning.note) == (1, "learnt from 1 of 1 answers")
    assert everyday.fingerprint.endswith("+fg_ttl=1")


def test_skipping_spares_the_answer_modules_layers(by_default, everyday):
    layers = list(everyday.model.backbone.language_model.layers)
    with pytest.raises(SpatioError, match="can skip 12"):
        by_default("depth_scaling:skip=13")
    assert by_default("depth_scaling:skip=12")[1].note == "skipped 12 of 30 layers"
    assert list(everyday.model.backbone.language_model.layers) == [*layers[:17], layers[-1]]


@pytest.mark.thorough
def test_an_answer_with_many_modes_is_withheld(plugged, image):
    sure, unsure = ask(
        plugged(uncertainty="continuation_modes:samples=6,limit=0.3,beta=16"), image, COUNT, FAR
    )
    assert (sure.text, len(sure.details["modes"]), unsure.text) == ("1", 1, UNSURE)
    assert sum(mode["mass"] for mode in unsure.details["modes"]) == pytest.approx(1)


@pytest.mark.thorough
def test_a_question_is_deferred_at_a_low_price_and_stays_local_if_the_remote_fails(
    plugged, image, server, tmp_path
):
    fit = Fit.load("deferred_routing", shipped_path("deferred_routing", TABLETOP))
    colour = "What colour is the bowl?"
    replace(fit, notes={"remotes": [server.address] * 2}).save(tmp_path / "fit")
    choice = f"deferred_routing:fit={tmp_path / 'fit'},price="
    (local,) = ask(plugged(router=choice + "1000"), image, colour)
    assert local.details["route"] == "local" and not server.requests
    server.script, router = [200, 400], plugged(router=choice + "0")
    assert ask(router, image, colour)[0].text == "B"
    (failed,) = ask(router, image, colour)
    assert failed.text == local.text and "HTTP 400" in failed.details["remote_error"]


@pytest.mark.thorough
def test_the_hypotheses_spread_over_an_uncertain_distance(plugged, image):
    count, far = ask(plugged(adapter="lora_mcl"), image, COUNT, FAR)
    assert (
        count.text.startswith("1")
        and len(set(far.details["hypotheses"])) > 1
        and " or " in far.text
    )


def test_test_time_learning_persists_voids_fits_and_resets(tiny_model, image, tmp_path):
    def learning():
        plugins = Plugins(["answer"], adapter=[f"fg_ttl:rate=0.05,state={tmp_path / 'state'}"])
        perceiver = Perceiver.load(tiny_model, "cpu").plug_in(plugins)
        return perceiver, perceiver.answerer("base"), plugins.one("answer", None)

    def logits(perceiver):
        return Probe(perceiver.model, image, False).text_logits(COUNT, [9, 8]).detach()

    perceiver, answerer, _ = learning()
    calibration, before = Fit("calibration", perceiver.fingerprint), logits(perceiver)
    learner = Learner(perceiver.model)
    with learner.adapter.attached():
        learner.learn([(Probe(perceiver.model, image, False), COUNT, [9, 8])])
        assert not learner.updates and torch.equal(logits(perceiver), before)
    assert answerer.answer(Visuals([image]), [COUNT], 24)[0].details["updates"] == 1
    assert not torch.equal(logits(perceiver), before)
    with pytest.raises(SpatioError, match="Fit it again"):
        calibration.check(perceiver.fingerprint)
    later, _, module = learning()
    assert torch.equal(logits(later), logits(perceiver))
    module.reset()
    assert torch.equal(logits(later), before)
    calibration.check(later.fingerprint)


def test_cheaper_fine_stages_stay_near_their_budget_and_void_other_fits(shipped, plugged, image):
    full = shipped.perceive(image, LAYOUT.camera).raw_depth
    cheap = plugged(adapter="fastervar").perceive(image, LAYOUT.camera).raw_depth
    assert 0 < np.abs(cheap / full - 1).mean() < 0.02
    with pytest.raises(SpatioError, match="fastervar="):
        plugged(uncertainty="geometric_conformal")


def test_skipped_layers_do_not_run_and_it_still_counts(shipped, plugged, image):
    layers, ran = list(shipped.model.backbone.language_model.layers), set()
    hooks = [
        layer.register_forward_hook(lambda own, *_: ran.add(layers.index(own))) for layer in layers
    ]
    (answer,) = ask(plugged(adapter="depth_scaling:skip=2"), image, COUNT)
    for hook in hooks:
        hook.remove()
    assert answer.text == "1" and len(ran) == 28 and ran >= {*range(8), 29}


@pytest.mark.thorough
def test_an_endpoints_kernel_is_opt_in_repaired_and_then_run(
    tiny_model, image, server, command, monkeypatch
):
    from spatio_research.methods.kernelcraft import algorithm as kernelcraft
    from spatio_research.methods.kernelcraft import plugin

    tasks = plugin.tasks_of
    monkeypatch.setattr(
        plugin, "tasks_of", lambda model: [t for t in tasks(model) if t.name == "rms_norm"]
    )
    monkeypatch.setattr(plugin, "_WORTHWHILE", 0)
    fit = "modules", "fit", "--model", tiny_model
    choice = f"kernelcraft:proposer={server.address},budget=2"
    assert "run_code=true" in command(*fit, choice, status=2) and not server.requests
    server.content = (
        "```python\nimport torch\ndef bind(gain, small):\n    def run(x):\n        torch.ours = True\n"
        "        return torch.nn.functional.rms_norm(x, gain.shape, gain, float(small))\n    return run\n```"
    )
    file = command(*fit, choice + ",run_code=true")["file"]
    assert not hasattr(torch, "ours") and "Result: correct" in json.dumps(server.requests[1])
    with pytest.raises(SpatioError, match="run_code=true"):
        Plugins(["model"], adapter=[f"kernelcraft:fit={file}"])
    monkeypatch.setattr(plugin, "verify_apart", kernelcraft.verify)
    perceiver = Perceiver.load(tiny_model, "cpu")
    before = perceiver.model.words(COUNT)
    perceiver.plug_in(Plugins(["model"], adapter=[f"kernelcraft:fit={file},run_code=true"]))
    del torch.ours
    assert perceiver.model.words(COUNT) == pytest.approx(before, abs=1e-5) and vars(torch).pop(
        "ours"
    )


def test_our_own_variants_are_verified_and_the_inexact_ones_lose(tiny_model):
    from spatio_research.methods.kernelcraft.plugin import search

    outcomes = search(Perceiver.load(tiny_model, "cpu").model).values()
    wrong = {
        one.candidate.name.split(":")[1]
        for own in outcomes
        for one in own.history
        if one.stage == "compare"
    }
    assert wrong == {"linear_bfloat16", "gelu_by_erf", "gelu_quick", "rms_norm_unguarded"}
    assert all(own.winner.stage == "correct" for own in outcomes)


def test_vsi_run_asks_without_letters_and_scores_the_option_named(server, command, tmp_path):
    generate_tabletop(tmp_path / "set", 1, seed=0)
    server.content = "The answer is left."
    run = "vsi", "run", "--model", server.address, "--data", "set", "--frames", 1, "--out", "run"
    summary = command(*run, "--protocol", "mcq_debias:vote=true")
    rows = [
        json.loads(line) for line in (tmp_path / "run/predictions.jsonl").read_text().splitlines()
    ]
    sides = [row for row in rows if any(option[3:] == "left" for option in row["options"] or ())]
    assert sides and "official way" in " ".join(summary["notes"])
    for row in sides:
        assert f"{row['prediction']}. left" in row["options"] and len(row["outputs"]) == len(
            row["options"]
        )
        assert "\n- left\n" in row["prompt"] and "A. " not in row["prompt"]
    assert "other settings (protocol)" in command(*run, status=2)
