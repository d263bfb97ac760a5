"""The shipped parser, and the one that asks an endpoint."""

import json
import re
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from spatio_perception.language.stopping import calls_for_stop
from spatio_perception.parsing.choice import default_parser, load_parser
from spatio_perception.parsing.parser import LocalParser
from spatio_perception.parsing.summary import summarise
from spatio_perception.parsing.tags import split_words
from spatio_perception.scene.plans import TaskPlan
from spatio_perception.training.parser.sentences import SentenceMaker
from spatio_robot import SpatioError
from spatio_sim.tasks.phrasings import HELD_OUT

CASES = yaml.safe_load(Path(__file__).with_name("instructions.yaml").read_text())
parse = default_parser().parse


def written(plan):
    def words(step):
        relation = step["relation"] and f"/ {step['relation']}"
        return (step["skill"], "all" * step["all"], step["object"], relation, step["destination"])

    return "; ".join(" ".join(filter(None, words(step))) for step in summarise(plan)["steps"] or ())


@pytest.mark.parametrize(("sentence", "steps"), CASES["read"].items())
def test_it_is_read_in_full(sentence, steps):
    assert written(parse(sentence)) == steps


@pytest.mark.parametrize(("sentence", "words"), CASES["declined"].items())
def test_it_is_declined_with_the_words_at_fault(sentence, words):
    plan = parse(sentence)
    assert plan.steps == ()
    assert any(words in quoted for quoted in re.findall('"([^"]*)"', plan.reason)), plan.reason


def test_a_pronoun_or_a_repeated_name_is_the_same_thing_and_an_article_is_not():
    steps = parse("put the cube on a plate, then move it to a bowl, then lift the cube").steps
    assert len({step.object.mention for step in steps}) == 1
    first, second = parse("put a cube in the bowl and put a cube on the plate").steps
    assert first.object.mention != second.object.mention


def test_a_plan_has_up_to_fifty_steps():
    clauses = [f"put the {colour} cube in the bowl" for colour in ("red", "blue", "green")] * 17
    assert written(parse(", then ".join(clauses[:50]))).split("; ") == [
        clause.replace(" in ", " / in ") for clause in clauses[:50]
    ]
    for sentence in ("; ".join(clauses), "put 60 cubes in the bowl"):
        assert "over 50 steps" in parse(sentence).reason
    with pytest.raises(SpatioError, match="at most 4000"):
        parse("lift the cube " * 300)


WORDS = sorted({word for sentence in CASES["read"] for word in split_words(sentence.lower())})


@given(st.lists(st.sampled_from(WORDS), max_size=12))
def test_any_words_give_steps_or_a_reason_and_survive_json(words):
    plan = parse(" ".join(["put", *words]))
    assert bool(plan.steps) != bool(plan.reason)
    assert TypeAdapter(TaskPlan).validate_json(json.dumps(asdict(plan))) == plan


@given(
    st.sampled_from([sentence for sentence, steps in CASES["read"].items() if steps != "stop"]),
    st.sampled_from(
        ["if it is dry", "unless I object", "tomorrow", "twice", "or don't", "at noon"]
    ),
    st.booleans(),
)
def test_no_condition_time_or_count_is_ever_dropped(sentence, extra, comes_first):
    assert not parse(f"{extra}, {sentence}" if comes_first else f"{sentence} {extra}").steps


@pytest.mark.parametrize(
    "text",
    ["stop", "Stopppp!", "HALT", "no no no", "wait, wrong cube", "it will fall, stop", "dont!"],
)
def test_these_stop_a_moving_arm(text):
    assert calls_for_stop(text)


@pytest.mark.parametrize(
    "text",
    [
        "lift the stop sign",
        "lift the cube and stop",
        "don't forget to lift it",
        "put the stopwatch down",
        "",
    ],
)
def test_these_do_not(text):
    assert not calls_for_stop(text)


def test_the_tagger_is_not_taught_the_benchmarks_phrasings():
    maker = SentenceMaker(np.random.default_rng(0), ["word"])
    skeletons = set()
    for _ in range(6000):
        words = (
            word if tag not in ("thing", "container", "more", "place") else ""
            for word, tag in maker.sentence()
        )
        skeletons.add(" ".join(filter(str.isalpha, words)))
    held_out = [re.sub(r"\{\w+\}", "", one) for one in (*HELD_OUT["lift"], *HELD_OUT["put"])]
    assert "put" in skeletons
    assert skeletons.isdisjoint(
        " ".join(re.findall("[a-z]+", one)) for one in held_out if len(one.split()) > 1
    )


def test_the_name_of_a_skill_that_plugs_in_is_its_verb():
    parser = LocalParser(skills=["tap", "knock_over"])
    assert (
        written(parser.parse("tap the cube and then knock it over"))
        == "tap the cube; knock_over the cube"
    )
    assert not parse("tap the cube").steps


def test_understand_prints_each_sentences_steps(command):
    good, bad = command("understand", "push the box left", "juggle the box", status=1)
    assert [
        good["steps"][0][key] for key in ("skill", "object", "all", "relation", "destination")
    ] == ["push", "the box", False, "left_of", None]
    assert (bad["steps"], '"juggle"' in bad["reason"]) == (None, True)
    assert "empty" in command("understand", "lift the cube", " ", status=2)
    assert "no parser at" in command("understand", "lift the cube", "--parser", "nowhere", status=2)


def test_a_trained_parser_is_loaded_and_scored(command, tmp_path):
    command("train-parser", "--out", "mine", "--steps", 2)
    assert "already" in command("train-parser", "--out", "mine", status=2)
    step = {"skill": "put", "object": "cube", "relation": "next_to", "destination": "bowl"}
    rows = [
        {"text": "put the cube beside the bowl", "steps": [step]},
        {"text": "put the cube in the bowl", "steps": [step]},
        {"text": "put the cube in the bowl tomorrow", "steps": None},
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    scores = command("bench", "instructions", "a.jsonl")["rows"]
    assert [(round(row["ours"]), round(row["baseline"])) for row in scores] == [
        (50, 0),
        (100, 0),
        (33, 67),
    ]
    assert command("bench", "instructions", "a.jsonl", "--parser", "mine")["rows"][0]["ours"] == 0


def reply(**changes):
    step = {"skill": "put", "object": "the cubes", "all": True, "relation": "between"}
    return json.dumps({"steps": [step | {"destination": "the mug and the red plate"} | changes]})


def test_an_endpoint_reads_another_language(server):
    server.content = f"```json\n{reply()}\n```"
    plan = load_parser(server.address).parse('pon los "cubos" entre la taza y el plato')
    assert written(plan) == "put all all the cubes / between the mug and the red plate"
    assert [one.name for one in plan.referents] == ["a cube", "the mug", "the red plate"]
    assert r"pon los \"cubos\"" in server.requests[0][2]["messages"][0]["content"]
    assert written(load_parser(server.address).parse("Stop!")) == "stop"
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("Sure! First, lift the cube.", "is no plan"),
        (reply(skill="throw"), '"throw"'),
        (reply(relation="under"), '"under"'),
        (reply(speed=9), "speed"),
        (reply(all="yes"), "all"),
        (reply(destination="the mug"), "no step"),
        (reply(skill="lift"), "no step"),
        (reply(object="the cube if it is red"), "condition"),
        (json.dumps({"steps": json.loads(reply())["steps"] * 51}), "over 50 steps"),
        ('{"steps": null, "reason": "It is a question."}', "It is a question."),
    ],
    ids=range(10),
)
def test_a_reply_that_is_no_valid_plan_is_declined(server, content, words):
    server.content = content
    plan = load_parser(server.address).parse("haz algo")
    assert (plan.steps, words in plan.reason) == ((), True), plan.reason
