"""Turning a question about marked points into one about things, which can then be read as any other."""

from __future__ import annotations

import re
from collections.abc import Collection

from spatio_robot import SpatioError

STAND_INS = ("the purple cube", "the yellow cylinder")
_NOUN = "(?:point|mark|dot)"
_MENTION = re.compile(
    rf"\b(?:(?i:(?:the )?(?:two )?(?:marked )?{_NOUN}s? (?:marked )?(?P<named>[a-z]))|(?P<bare>[A-Z]))(?![\w'])"
)
_UNLETTERED = r"(?! (?:marked )?[a-z]\b)"
_ONE = re.compile(rf"\b(the|this|that) (marked )?{_NOUN}\b{_UNLETTERED}", re.IGNORECASE)
_BOTH = re.compile(rf"\b(the|these|those) (two )?(marked )?{_NOUN}s\b{_UNLETTERED}", re.IGNORECASE)
_WHICH = re.compile(
    rf"\bwhich (?:of the (?:two )?)?(?:marked )?{_NOUN}s? (is [a-z ]+?)\W*$", re.IGNORECASE
)
_DEPTH_OF = re.compile(r"\b(what is the depth of|what's the depth of|how deep is)\b", re.IGNORECASE)
_BEFORE_A_POINT = ("and ", "or ", "from ", "to ", "than ", "is ")


def with_stand_ins(question: str, points: Collection[str]) -> tuple[str, list[str]]:
    """Return the question with object names in place of its points, and the points' letters.

    There are two stand-in names, for the first two points that are mentioned.
    """
    if not points:
        return question, []
    first, *others = points
    if not others:
        question = _ONE.sub(first, question)
    elif len(others) == 1:
        question = _WHICH.sub(rf"which \1, {first} or {others[0]}?", question)
        question = _BOTH.sub(f"{first} and {others[0]}", question)
    letters: list[str] = []

    def stand_in(match: re.Match[str]) -> str:
        letter = (match["named"] or match["bare"]).upper()
        if letter not in points:
            if match["named"] or (
                letter != "I" and question[: match.start()].endswith(_BEFORE_A_POINT)
            ):
                raise SpatioError(f"The question names point {letter}, which was not marked.")
            return match[0]
        if letter not in letters:
            letters.append(letter)
        return STAND_INS[min(letters.index(letter), 1)]

    replaced = _MENTION.sub(stand_in, question)
    return _DEPTH_OF.sub("how far is", replaced) if letters else replaced, letters
