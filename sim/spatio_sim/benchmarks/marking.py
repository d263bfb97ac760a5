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
_UNITS = {"mm": "mm|millimet", "in": "inch", "m": r"m\b|met(?:er|re)"}


def mark_answer(text: str, truth: str | float) -> float | None:
    """A choice or a count is right or wrong, and centimetres score as on VSI-Bench.

    None if the text holds no answer of the right sort.
    """
    text = text.lower()
    if isinstance(truth, str):
        pair = ("left", "right") if truth in ("left", "right") else ("nearer", "farther")
        found = re.search("|".join(rf"\b(?P<{word}>{_CHOICES[word]})\b" for word in pair), text)
        return found and float(found.lastgroup == truth)
    number = plain_number(re.sub(r"\b(none|no)\b", "0", text) if isinstance(truth, int) else text)
    if number is None:
        return None
    if isinstance(truth, int):
        return float(number == truth)
    unit = next(
        (name for name, words in _UNITS.items() if re.search(rf"\d\s*(?:{words})", text)), "cm"
    )
    return relative_accuracy(number * UNITS[unit] / UNITS["cm"], truth)
