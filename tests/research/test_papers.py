"""``spatio modules eval NAME --paper``."""

from importlib.util import find_spec

import pytest

HOLDING = (
    *("class_similarity_conformal", "continuation_modes", "deferred_routing", "lora_mcl"),
    *("mamba_icl", "msrl", "nhsic_index", "patterning", "sos_games"),
    *("depth_scaling", "mcq_debias"),
)


def test_a_reproduction_covers_as_promised_follows_its_seed_and_writes_nothing(command, tmp_path):
    first, again, other = (
        command("modules", "eval", f"geometric_conformal{options}", "--paper")["rows"]
        for options in ("", ":seed=0", ":seed=1")
    )
    assert first == again != other and not list(tmp_path.iterdir())
    assert (first[0]["baseline_name"], first[0]["verdict"]) == ("ball", "wins")
    for row in (row for row in first if "90 wanted" in row["name"]):
        assert [row["ours"], row["baseline"]] == pytest.approx([90, 90], abs=2)


def test_every_method_has_one(command):
    for row in command("modules", "list"):
        assert row["paper"] and find_spec(f"spatio_research.methods.{row['name']}.paper")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["momst", "--scale", 2], "Leave out --study, --scale"),
        (["momst:seed=-1"], "greater than or equal to 0"),
        (["momst:rounds=3"], "Choose from seed"),
    ],
)
def test_settings_that_a_reproduction_cannot_use_are_refused(words, cause, command):
    assert cause in command("modules", "eval", *words, "--paper", status=2)


@pytest.mark.thorough
@pytest.mark.parametrize("name", HOLDING)
def test_a_claim_that_held_still_holds(name, command):
    assert command("modules", "eval", name, "--paper")["rows"][0]["verdict"] == "wins"


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "measure", "baseline", "verdict"),
    [
        ("cclrec", "recall at 20", "co-occurrence", "wins"),
        ("momst", "best mean reward", "best of as many", "wins"),
        ("symmetric_ot", "cost", "POT, unreduced", "ties"),
    ],
)
def test_a_method_whose_claim_fails_still_solves_its_problem(
    name, measure, baseline, verdict, command
):
    rows = command("modules", "eval", name, "--paper")["rows"]
    assert {(row["name"], row["baseline_name"]): row["verdict"] for row in rows}[
        measure, baseline
    ] == verdict
