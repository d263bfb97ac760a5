"""Matched-and-Dashed: multiple choice with no letters, and the tests that expose a format's bias.

After Nowak, Cadet and Chin, "ABCD: All Biases Come Disguised", arXiv 2602.17445.
"""

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from spatio_perception.vsi.parsing import plain_number

Embed = Callable[[Sequence[str]], np.ndarray]  # to rows of unit length
_WORDS = (
    "amber basket candle dune elbow fern gravel harbour ink jacket kettle ladder meadow needle "
    "oak pebble quilt ribbon saddle timber umbrella valley wagon yarn zinc gently seldom whistles "
    "borrows folds drifts narrow brisk hollow quiet"
)


class Item(NamedTuple):
    question: str
    options: tuple[str, ...]
    answer: int

    def moved(self, position: int) -> Item:
        """With the right option there, and the others in their order."""
        options = list(self.options)
        options.insert(position, options.pop(self.answer))
        return Item(self.question, tuple(options), position)


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+(?:\.\d+)?", text.lower()))


def check_options(options: Sequence[str]) -> None:
    if len({_plain(option) or option for option in options}) < len(options):
        raise ValueError(f"two of the options {list(options)} are the same")


def dashed(question: str, options: Sequence[str], examples: Sequence[Item] = ()) -> str:
    shown = [f"{dashed(*one[:2])}\nThe answer is {one.options[one.answer]}.\n" for one in examples]
    asked = "Finish with 'The answer is' and the option's text."
    return "\n".join([*shown, question, "Options:", *(f"- {option}" for option in options), asked])


def lettered(question: str, options: Sequence[str], examples: Sequence[Item] = ()) -> str:
    """The usual format, which is the baseline."""
    letters = string.ascii_uppercase
    shown = [f"{lettered(*one[:2])}\n{letters[one.answer]}\n" for one in examples]
    listed = (f"{letter}. {option}" for letter, option in zip(letters, options, strict=False))
    asked = "Answer with the option's letter from the given choices directly."
    return "\n".join([*shown, question, "Options:", *listed, asked])


def read_letter(output: str, options: Sequence[str]) -> int | None:
    found = re.search(rf"\b[A-{string.ascii_uppercase[len(options) - 1]}]\b", output)
    return string.ascii_uppercase.index(found[0]) if found else None


def _last_named(text: str, options: Sequence[str]) -> int | None:
    """The option whose words end last in the text. Of two that overlap, the longer."""
    padded, words = f" {_plain(text)} ", [f" {_plain(option)} " for option in options]
    ends = [
        (padded.rfind(own) + len(own), len(own), row)
        for row, own in enumerate(words)
        if own in padded
    ]
    return max(ends)[2] if ends else None


class Matcher:
    """From an output to an option. ``rules`` counts how each was decided."""

    def __init__(self, embed: Embed, rng: np.random.Generator) -> None:
        self._embed, self._rng, self.rules = embed, rng, Counter[str]()

    def __call__(self, output: str, options: Sequence[str]) -> int:
        check_options(options)
        rule, choice = self._decide(output, options)
        self.rules[rule] += 1
        return choice

    def _decide(self, output: str, options: Sequence[str]) -> tuple[str, int]:
        sentences = [part for part in re.split(r"[.!?](?:\s|$)|\n", output) if _plain(part)]
        if not sentences:
            return "random", int(self._rng.integers(len(options)))
        marked = (
            re.split(marker, output, flags=re.IGNORECASE) for marker in ("answer is", "answer:")
        )
        span = next((parts[-1] for parts in marked if len(parts) > 1 and _plain(parts[-1])), None)
        if (named := _last_named(span or output, options)) is not None:
            return "exact", named
        span = span or sentences[-1]
        numbers = [plain_number(text) for text in (span, *options)]
        if None not in numbers and len(set(numbers[1:])) == len(options):
            rule, likeness = "number", -np.abs(np.array(numbers[1:], float) - numbers[0])
        else:
            vectors = self._embed([span, *options])
            rule, likeness = "embedding", vectors[1:] @ vectors[0]
        return rule, max(
            range(len(options)), key=lambda row: (round(likeness[row], 5), options[row])
        )


def nonsense_items(count: int, rng: np.random.Generator, choices: int = 4) -> list[Item]:
    """Nothing can be known, so any accuracy away from chance comes from the format."""

    def phrase(fewest: int, most: int) -> str:
        return " ".join(rng.choice(_WORDS.split(), rng.integers(fewest, most + 1)))

    items: list[Item] = []
    while len(items) < count:
        options = tuple(phrase(1, 6) for _ in range(choices))
        if len(set(options)) == choices:
            items.append(Item(phrase(5, 20).capitalize() + "?", options, len(items) % choices))
    return items


def answer_moving(
    items: Sequence[Item],
    respond: Callable[[list[str]], Sequence[str]],
    prompt: Callable[[str, Sequence[str], Sequence[Item]], str],
    read: Callable[[str, Sequence[str]], int | None],
    examples: Sequence[Item] = (),
    move_examples: bool = False,
) -> np.ndarray:
    """(items, positions): the option chosen, as counted from the right one, or -1 if unread.

    So ``(result == 0).mean(0)`` is the accuracy with the answer at each position.
    """
    positions = range(len(items[0].options))
    asked = [item.moved(position) for item in items for position in positions]
    outputs = respond(
        [
            prompt(
                *one[:2],
                [shown.moved(one.answer) for shown in examples] if move_examples else examples,
            )
            for one in asked
        ]
    )
    choices = ((one, read(output, one.options)) for one, output in zip(asked, outputs, strict=True))
    ranks = [
        -1 if row is None else one.moved(0).options.index(one.options[row]) for one, row in choices
    ]
    return np.reshape(ranks, (len(items), -1))
