"""Taking out of an instruction what changes nothing: list numbers and a few fixed phrases."""

from __future__ import annotations

import re

from spatio_perception.parsing.errors import DeclinedError

_MARKER = re.compile(r"(?:^|[,.;]? )(?:step (\d+)[.:),]?|(\d+)[.)]) (?=[a-z])")
_IDLE = re.compile(
    r",? (one by one|one at a time|one after (the other|another))\b|\bonly (?=(the|my|an?|one) )|"
    r"\bboth (?=the (\w+ )*?\w*[^\Ws] and the )"
)
_BULLET = re.compile(r"(^|(?<=[,.;:] ))[-*\u2022] ")
_TOWER = re.compile(
    r"\b(?:put|place|pile|set)\b([^,.;]*) on(?: top of)? (?:each other|one another)\b"
)


def without_asides(text: str) -> str:
    """``text`` is cleaned. A numbered list must be in order, and becomes a sequence."""
    markers = [int(found[1] or found[2]) for found in _MARKER.finditer(text)]
    if markers[:1] == [1] or len(markers) > 1:
        if markers != list(range(1, len(markers) + 1)):
            raise DeclinedError(
                ", ".join(map(str, markers)), "are not the numbers of steps in order."
            )
        text = _MARKER.sub("; ", text).lstrip("; ")
    return _TOWER.sub(r"stack\1", _IDLE.sub("", _BULLET.sub("", text)))
