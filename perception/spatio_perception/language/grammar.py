"""Templates, in which ``(a|b)`` is a choice."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")

INTO, ONTO = ("in", "into", "inside"), ("on", "onto", "on top of")
_CHOICE = re.compile(r"\(([^()]*)\)")


def pick(rng: np.random.Generator, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def expand(rng: np.random.Generator, template: str) -> str:
    """Make each of the template's choices, the innermost first."""
    while _CHOICE.search(template):
        template = _CHOICE.sub(lambda match: pick(rng, match[1].split("|")), template)
    return " ".join(template.split())


def plural(noun: str) -> str:
    if re.search("[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")
