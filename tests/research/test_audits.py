import itertools
from collections import Counter

import numpy as np
import pytest
import torch
from pytest import approx
from spatio_research.audits import depth_scaling, kernelcraft, kernels
from spatio_research.audits import mcq_debias as mcq
from spatio_research.audits.kernelcraft import Candidate, Task
from spatio_research.plugins.mcq_debias import SentenceEncoder

ITEMS = mcq.nonsense_items(200, np.random.default_rng(0))


@pytest.fixture
def match():
    return mcq.Matcher(SentenceEncoder(), np.random.default_rng(0))


def options_of(prompt):
    return [line.partition(" ")[2] for line in prompt.rpartition("Options:\n")[2].splitlines()[:4]]


def test_always_the_first_option_is_exposed_under_both_protocols(match):
    letters = mcq.answer_moving(
        ITEMS, lambda prompts: ["A"] * len(prompts), mcq.lettered, mcq.read_letter
    )
    dashes = mcq.answer_moving(
        ITEMS, lambda prompts: [options_of(own)[0] for own in prompts], mcq.dashed, match
    )
    for accuracies in ((letters == 0).mean(0), (dashes == 0).mean(0)):
        assert (accuracies.tolist(), accuracies.std()) == ([1, 0, 0, 0], approx(0.433013))
    truth = [item.options[item.answer] for item in ITEMS for _ in range(4)]
    assert not mcq.answer_moving(ITEMS, lambda _: truth, mcq.dashed, match).any()


def test_copying_the_examples_letter_wins_only_where_there_are_letters(match):
    def copy(prompts):
        letters = (
            [line for line in prompt.splitlines() if len(line) == 1] or [""] for prompt in prompts
        )
        return [Counter(own).most_common(1)[0][0] for own in letters]

    assert not mcq.answer_moving(ITEMS, copy, mcq.lettered, mcq.read_letter, ITEMS[:5], True).any()
    guessed = (mcq.answer_moving(ITEMS, copy, mcq.dashed, match, ITEMS[:5], True) == 0).sum(0)
    assert guessed.min() >= 35 and guessed.max() <= 66 and match.rules == {"random": 800}


@pytest.mark.parametrize(
    ("output", "options", "expected"),
    [
        (
            "The answer is left. No, the answer is front-left.",
            ("left", "right", "front-left", "back-right"),
            "front-left",
        ),
        ("Not the bed. Answer: about 2.9 metres", ("2 m", "3 m", "4.5 m"), "3 m"),
        ("Let me look. It must be the couch.", ("sofa", "lamp", "stove"), "sofa"),
    ],
)
def test_an_answer_is_matched_alike_in_every_order(output, options, expected, match):
    assert {own[match(output, own)] for own in itertools.permutations(options)} == {expected}
    with pytest.raises(ValueError, match="the same"):
        match(output, ["Left", "left."])


def test_the_angles_of_orthogonal_steps_and_of_a_circle():
    staircase = np.eye(4).cumsum(0)
    assert depth_scaling.step_angles(staircase) == approx([45, 35.264, 30], abs=1e-3)
    assert depth_scaling.update_angles(staircase) == approx([90, 90])
    turns = np.radians(20) * np.arange(5)
    assert depth_scaling.update_angles(np.column_stack([np.cos(turns), np.sin(turns)])) == approx(
        [20] * 3
    )
    assert np.isnan(depth_scaling.update_angles(staircase[[0, 1, 1]]))


def test_the_fit_finds_the_exponents_of_an_ensemble_of_eulers_method_and_of_the_paper():
    depths = 2.0 ** np.arange(4, 9)
    for losses, exponent in ((1 / depths, 1), ((np.e - (1 + 1 / depths) ** depths) ** 2, 1.96)):
        assert depth_scaling.fit_law(depths[:, None], losses).exponents == approx(
            [exponent], abs=0.02
        )
    law = depth_scaling.ScalingLaw(
        np.array([333.38, 1284.37, 8.4867]),
        np.array([0.97691, 1.20139, 0.29910]),
        1.75033,
        np.zeros(3),
    )
    assert law.predict([1024, 2400, 2e4]) == approx(2.683, abs=1e-3)
    grid = np.array(
        list(itertools.product((512, 1024, 2048, 4096), (800, 1600, 3200, 6400), (1e3, 1e4, 1e5)))
    )
    assert depth_scaling.fit_law(grid, law.predict(grid), (1, 1, 0.33)).exponents == approx(
        law.exponents, abs=1e-3
    )


def softmax():
    return lambda x: x.softmax(-1)


def large_values(shape):
    return [1000 + torch.randn(shape)]


SOFTMAX = Task(
    "softmax", softmax, softmax, large_values, [(size,) for size in (8, 16, 20, 64, 100)]
)


def written(expression):
    return Candidate(expression, f"import torch\ndef bind():\n    return lambda x: {expression}")


def test_an_overflow_and_an_unwritten_tail_are_caught():
    norm = kernels.rms_norm(torch.ones(2), torch.tensor(0))(torch.tensor([3.0, 4]))
    assert norm == approx([0.84853, 1.13137], abs=1e-5)
    assert kernelcraft.verify(SOFTMAX, written("x.exp() / x.exp().sum()"), None).stage == "compare"
    blocks = "x.softmax(-1).where(torch.arange(len(x)) < len(x) // 8 * 8, torch.nan)"
    feedback = kernelcraft.verify(SOFTMAX, written(blocks), None)
    assert (feedback.matching, feedback.first_bad[0], kernelcraft.Outcome([feedback]).solved()) == (
        0.8,
        16,
        3,
    )
    assert kernelcraft.success_rate([5, 2, 4, 5, 3, 3, 5, 4, 2, 4, None, None]) == 37 / 50


@pytest.mark.parametrize(("budget", "first", "speedup"), [(15, 3, 1.25), (2, None, None)])
def test_the_loop_repairs_and_keeps_the_fastest_that_is_right(budget, first, speedup):
    script = [written(own) for own in ("x +", "x", "x.softmax(0)", "x.softmax(-1)")]
    clock = iter([200] * 5 + [80] * 5 + [100])
    outcome = kernelcraft.craft(
        SOFTMAX,
        lambda _, history: next(iter(script[len(history) :]), None),
        budget,
        lambda _: next(clock),
        kernelcraft.verify,
    )
    assert [one.stage for one in outcome.history[:2]] == ["compile", "compare"]
    assert (outcome.first_success, outcome.speedup) == (first, speedup)


def test_a_kernel_that_knows_the_test_inputs_by_heart_does_not_win():
    known = {
        shape[0]: kernelcraft.draw(SOFTMAX, shape, 0)[0].softmax(-1).tolist()
        for shape in SOFTMAX.shapes
    }
    cheat = written(f"torch.tensor({known}[len(x)])")
    outcome = kernelcraft.craft(SOFTMAX, lambda *_: cheat, 1, check=kernelcraft.verify)
    assert (outcome.first_success, outcome.winner) == (1, None)
