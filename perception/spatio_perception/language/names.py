"""Names of everyday things. They limit nothing: any other name can be read and looked for."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from spatio_perception.language.reading import Phrase

NAMES = tuple(re.split(r",\s*|\n", Path(__file__).with_name("names.txt").read_text().strip()))
# Words that make a phrase more than a name.
_GRAMMAR = re.compile(
    r"\b(above|and|at|behind|below|beneath|beside|between|but|by|except|facing|from|in|inside|is|left|"
    r"near\w*|next|no|non|not|on|opposite|or|over|right|that|to|touching|under\w*|which|without)\b"
)


def plain_name(text: str) -> Phrase | None:
    """Return cleaned text as an open-vocabulary phrase, if it is nothing but a name."""
    return None if _GRAMMAR.search(text) else open_name(text)


def open_name(text: str) -> Phrase:
    name = text.strip(".!?")
    any_kind = is_generic(name)
    return Phrase(text, np.array([not any_kind, any_kind, 0.0]), np.array([1.0, 0]), name=name)


def is_generic(name: str) -> bool:
    """Return whether the name ends in a noun that fits any object, such as "thing"."""
    return name.rpartition(" ")[2] in ("thing", "object", "item", "one", "stuff")
