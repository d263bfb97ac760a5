"""Making an instruction plainer: list numbers go, and a few fixed phrases become simpler ones."""

from __future__ import annotations

import re

from spatio_perception.parsing.errors import DeclinedError

_MARKER = re.compile(r"(?:^|[,.;]? )(?:step (\d+)[.:),]?|(\d+)[.)]) (?=[a-z])")
_UNIT = r"(?:cm|mm|centimet\w+|millimet\w+|inches)"
# Each pattern with its plainer words. They are applied in this order.
_PLAINER = {
    r"(^|(?<=[,.;:] ))[-*\u2022] ": "",
    r",? (one by one|one at a time|one after (the other|another))\b": "",
    r"\bonly (?=(the|my|an?|one) )|\bboth (?=the (\w+ )*?\w*[^\Ws] and the )": "",
    r" (so (that )?(it hangs free|i can (look|see) under it)|until it is clear)\b": "",
    r"(^|(?<=, ))(out of all these|of these (objects|things)),? ": "",
    rf"\b(?:by |about |around |roughly )?(?:a couple of|a few|several|some) {_UNIT}\b": "a little",
    r"\b(?:put|place|pile|set)\b([^,.;]*) on(?: top of)? (?:each other|one another)\b": r"stack\1",
    r"\bonce you (finish|are done)(?= \w+ing)": "after",
    r"(^|(?<=, ))there is (?=[^,.;]+[,.;] .*\bit\b)": "find ",
    r"^(?:it is|it's|that is) (.+?) (?:that |which )?you (?:should|need to|must) (.+)": r"\1 is what you should \2",
    r"(?<= )show it to me\b": "hold it",
    r"(?:,|;|\.| and)(?: then| after that| and)* (?:rise|(?:move|come|go)(?: back)? up)(?=[.!]?$)": "",
}


def without_asides(text: str) -> str:
    """Simplify a cleaned instruction's fixed phrases, and remove its list numbers.

    A numbered list must be in order, and becomes a sequence.
    """
    markers = [int(found[1] or found[2]) for found in _MARKER.finditer(text)]
    if markers[:1] == [1] or len(markers) > 1:
        if markers != list(range(1, len(markers) + 1)):
            raise DeclinedError(
                ", ".join(map(str, markers)), "are not the numbers of steps in order."
            )
        text = _MARKER.sub("; ", text).lstrip("; ")
    for pattern, plainer in _PLAINER.items():
        text = re.sub(pattern, plainer, text)
    return text
