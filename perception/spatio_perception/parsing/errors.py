"""How a sentence is declined."""

from __future__ import annotations

from spatio_perception.parsing.tags import FAULTS

_LONGEST_QUOTE = 120


class DeclinedError(Exception):
    """The parser's refusal of an instruction.

    ``words`` are at fault, and ``why`` ends a sentence that begins with them.
    """

    def __init__(self, words: str, why: str) -> None:
        shown = words if len(words) <= _LONGEST_QUOTE else f"{words[:_LONGEST_QUOTE]}..."
        super().__init__(f'"{shown}" {why}')


def fault(words: str, kind: str) -> DeclinedError:
    """Return the refusal of words that have one of the tags in ``FAULTS``."""
    if kind in ("statement", "question"):
        return DeclinedError(words, f"makes this {FAULTS[kind]}, and not an instruction.")
    advice = " Say it again in one go." if kind == "correction" else ""
    return DeclinedError(words, f"is {FAULTS[kind]}, which a plan cannot express.{advice}")
