"""The parts that a word can have in an instruction."""

from __future__ import annotations

import re

FILLER, VERB, PARTICLE, PLACE = "filler", "verb", "particle", "place"
GETS = "gets"  # stands between a destination and its object, as "with" does in "fill X with Y"
# The first word of a name says what sort of name it is. Its other words are MORE.
THING, CONTAINER, SEVERAL, MORE = "thing", "container", "several", "more"
NAME_STARTS = (THING, CONTAINER, SEVERAL)
# What no plan expresses, with the words by which a refusal calls it.
FAULTS = {
    "condition": "a condition",
    "time": "a time",
    "negation": "a negation",
    "correction": "a correction",
    "statement": "a statement",
    "question": "a question",
    "detail": "a detail",
}
TAGS = (FILLER, VERB, PARTICLE, PLACE, GETS, *NAME_STARTS, MORE, *FAULTS)
NUMBERS = dict(
    zip("one two three four five six seven eight nine ten".split(), range(1, 11), strict=True)
)

_WORD = re.compile(r"\d+(?:\.\d+)?(?=[cm]?m\b|[^\w-]|$)|\w+(?:['-]\w+)*|\S")


def split_words(text: str) -> list[str]:
    """Return the words, numbers and punctuation marks of cleaned text."""
    return _WORD.findall(text)
