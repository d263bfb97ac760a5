"""Marking an answer in words against the simulator's truth, from 0 to 1."""

from __future__ import annotations

import re

from spatio_perception.language.meaning import UNITS
from spatio_perception.vsi.parsing import plain_number
from spatio_perception.vsi.scoring import relative_accuracy

# Generous, so that a model that was never taught the format loses nothing by it.
_CHOICES = {
    "left": "left",
    "right": "right",
    "nearer": "near|nearer|nearest|close|closer|closest|front",
    "farther": "far|farther|further|farthest|furthest|behind",
}
_UNITS = {"cm": "cm|centimet", "mm": "mm|millimet", "in": "inch", "m": r"m\b|met(?:er|re)"}


def mark_answer(text: str, truth: str | float) -> float | None:
    """Score an answer from 0 to 1, or return None if it holds no answer of the right sort.

    A choice or a count is right or wrong, and a length in centimetres scores as on VSI-Bench.
    """
    text = text.lower()
    if isinstance(truth, str):
        pair = ("left", "right") if truth in ("left", "right") else ("nearer", "farther")
        found = re.search("|".join(rf"\b(?P<{word}>{_CHOICES[word]})\b" for word in pair), text)
        return found and float(found.lastgroup == truth)
    if isinstance(truth, int):
        number = plain_number(re.sub(r"\b(none|no)\b", "0", text))
        return None if number is None else float(number == truth)
    metres = metres_in(text, "cm")
    return None if metres is None else relative_accuracy(metres / UNITS["cm"], truth)


def metres_in(text: str, asked: str) -> float | None:
    """Return the length that the text gives. A bare number is in the unit that was ``asked``."""
    text = text.lower()
    if (number := plain_number(text)) is None:
        return None
    named = (name for name, words in _UNITS.items() if re.search(rf"\d\s*(?:{words})", text))
    return number * UNITS[next(named, asked)]
