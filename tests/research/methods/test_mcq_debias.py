import itertools
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx
from spatio_research.methods.mcq_debias import algorithm as mcq
from spatio_research.methods.mcq_debias import evaluation
from spatio_research.methods.mcq_debias.plugin import MatchedAndDashed, SentenceEncoder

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


def test_the_evaluations_examples_expose_an_answerer_that_copies_their_letter():
    def answer(_, prompts, longest):
        letters = ([line for line in own.splitlines() if len(line) == 1] for own in prompts)
        return [SimpleNamespace(text="".join(own[:1])) for own in letters]

    copied, unread = (
        evaluation._record(SimpleNamespace(answer=answer), None, shots, False, 0)["letters"]
        for shots in (2, 0)
    )
    assert (copied, unread) == ([[0] * 4] * 2, [[-1] * 4] * 2)


def test_an_everyday_table_has_its_right_options_on_it_and_the_absent_ones_off_it(rng):
    layout, (nearest, _, presence) = evaluation._quiz(True, 0, rng)
    ranges = {
        item.name: np.linalg.norm(item.position - layout.camera.pose.translation)
        for item in layout.items
    }
    assert nearest.options[nearest.answer] == min(ranges, key=ranges.get)
    assert [option in ranges for option in presence.options] == [True, False, False, False]


def test_the_note_counts_the_answers_that_named_an_option():
    protocol = MatchedAndDashed()
    assert protocol.note == ""
    assert protocol.choose(["The answer is 3 m.", "About 2.9", "2 m"], ["2 m", "3 m"]) == 1
    assert protocol.note == "read 3 answers without letters, of which 2 named an option"
