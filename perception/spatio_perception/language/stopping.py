"""Recognising "stop" and its like. It needs no model, so that it can be heeded at once."""

from __future__ import annotations

import re
import unicodedata

from spatio_perception.language.text import MAX_INSTRUCTION

_LONGEST = 100  # characters
_STOP = r"(s+t+o+p+|sotp|stpo|tsop|halt|freeze|abort|cancel|e ?stop|who+a+h?|woah)"
_MILDER = (
    r"(pause|wait|enough|no+|nope|hold (on|it|still|up)|hang on|(stay|stand|keep) still|never ?mind|"
    r"(don ?t|do not) (move|do (it|that))|watch out|look out|quit it)"
)
_POLITE = (
    r"(please|pls|robot|spatio|arm|hey|oh|ah|omg|oops|now|ok|okay|just|you|can|could|would|will|must|i|want|need|"
    r"said|to|emergency|full|that ?s|come|a)"
)
_AFTER = (
    r"(it|that|this|now|right|away|there|here|at|once|immediately|everything|all|the|task|motion|"
    r"moving|movement|what|re|are|doing|second|minute|moment|sec|for|thanks)"
)
_ALONE = re.compile(rf"({_POLITE} )*(({_STOP}|{_MILDER}) ({_POLITE} |{_AFTER} )*)+")
_CEASING = re.compile(
    rf"({_POLITE} |{_MILDER} )*(stop|quit) \w+ing (?!.*\b(and|then|but|if|when|after|in \d)\b).*"
)
# A stop word in a name, as in "the stop sign", or as the last step of a plan, does not interrupt.
_ANYWHERE = re.compile(
    rf"(?<!the )(?<!and )(?<!then )\b{_STOP} (?!(sign|watch|button|valve|light)s? )"
)
_OBJECTING = re.compile(
    rf"({_POLITE} )*(wait|no+|nope|wrong|oops|careful|hold on|hang on|(don ?t|do not)(?! (forget|hesitate|be afraid))) "
)


def _plain(text: str) -> str:
    words = re.findall(r"\w+", unicodedata.normalize("NFKC", text[:MAX_INSTRUCTION]).lower())
    return " ".join(words) + " "


def is_stop(text: str) -> bool:
    """Return whether the text asks for a stop, and for nothing else."""
    plain = _plain(text)
    return len(plain) < _LONGEST and bool(_ALONE.fullmatch(plain) or _CEASING.fullmatch(plain))


def calls_for_stop(text: str) -> bool:
    """Return whether a moving arm must stop on hearing the text, whatever else it says."""
    plain = _plain(text)
    return is_stop(text) or bool(_ANYWHERE.search(plain) or _OBJECTING.match(plain[:_LONGEST]))
