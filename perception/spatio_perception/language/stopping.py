"""Recognising "stop" and its like. It needs no model, so that it can be heeded at once."""

from __future__ import annotations

import re
import unicodedata

_STOP = r"(s+t+o+p+|sotp|stpo|tsop|halt|freeze|abort|cancel|e ?stop|who+a+h?|woah)"
_MILDER = (
    r"(pause|wait|enough|no+|nope|hold (on|it|still|up)|hang on|(stay|stand|keep) still|never ?mind|"
    r"(don ?t|do not) (move|do (it|that))|watch out|look out|quit it)"
)
_POLITE = (
    r"(please|pls|robot|spatio|arm|hey|oh|ok|okay|just|you|can|could|would|will|must|i|want|need|"
    r"said|to|emergency|full|that ?s|come|a)"
)
_AFTER = (
    r"(it|that|this|now|right|away|there|here|at|once|immediately|everything|all|the|task|motion|"
    r"moving|movement|what|re|are|doing|second|moment|sec|for|thanks)"
)
_ALONE = re.compile(rf"({_POLITE} )*(({_STOP}|{_MILDER}) ({_POLITE} |{_AFTER} )*)+")
_CEASING = re.compile(
    rf"({_POLITE} |{_MILDER} )*(stop|quit) \w+ing (?!.*\b(and|then|but|if|when|after|in \d)\b).*"
)
_LEADING = re.compile(rf"({_POLITE} |{_MILDER} )*{_STOP} ")
_LONGEST = 200  # characters that are looked at


def _plain(text: str) -> str:
    words = re.findall(r"\w+", unicodedata.normalize("NFKC", text[:_LONGEST]).lower())
    return " ".join(words[:20]) + " "


def is_stop(text: str) -> bool:
    """Return whether it asks for a stop, and for nothing else."""
    plain = _plain(text)
    return bool(_ALONE.fullmatch(plain) or _CEASING.fullmatch(plain))


def calls_for_stop(text: str) -> bool:
    """Return whether a moving arm must stop on hearing it, whatever else it goes on to say."""
    return is_stop(text) or bool(_LEADING.match(_plain(text)))
