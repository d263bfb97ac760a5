"""From a model's words to a letter or a number: as each harness does it, and leniently."""

from __future__ import annotations

import re
from collections.abc import Callable

from num2words import num2words
from spatio_robot import SpatioError

from spatio_perception.vsi.questions import Question

Parser = Callable[[Question], str | float | None]
DEFAULT_PARSER = "thinking-in-space"

_WORDS = {num2words(value): value for value in (*range(20), *range(20, 100, 10))}
_SCALES = {"hundred": 100, "thousand": 1000}
_NUMBER_WORD = f"(?<![a-z])(?:{'|'.join(_WORDS | _SCALES)})(?![a-z])"
_IN_WORDS = f"{_NUMBER_WORD}(?:[^a-z]+(?:and[^a-z]+)*{_NUMBER_WORD})*"


def _first_word(text: str) -> str:
    return text.partition(" ")[0].rstrip(".").strip()


def _first_number(text: str, numeral: str) -> float | None:
    """Return the value of the first numeral or run of English number words, or None."""
    found = re.search(f"({numeral})|{_IN_WORDS}", text.lower())
    if found is None or found[1]:
        return found and float(found[1].replace(",", ""))
    thousands = rest = 0
    for word in re.findall(_NUMBER_WORD, found[0]):
        rest = rest + _WORDS[word] if word in _WORDS else max(rest, 1) * _SCALES[word]
        if word == "thousand":
            thousands, rest = thousands + rest, 0
    return float(min(thousands + rest, 10**30))


def _thinking_in_space(row: Question) -> str | float | None:
    word = _first_word(row.prediction or "")
    try:
        return float(word) if row.numeric else word
    except ValueError:
        return None


def _lmms_eval(row: Question) -> str | float | None:
    text = row.prediction or ""
    return _first_number(text, r"-?\d+(?:\.\d+)?") if row.numeric else _first_word(text)


def plain_number(text: str) -> float | None:
    return _first_number(text, r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d*\.\d+|\d+")


def lenient(row: Question) -> str | float | None:
    """Parse a prediction as a person would read it. No published score is made this way."""
    text = (row.prediction or "").strip()
    if row.numeric:
        return plain_number(text)
    for option in row.options or ():
        if text.lower().rstrip(".") == option.partition(" ")[2].lower():
            return option[0]
    patterns = (
        r"^\W*([A-Za-z])(?:[.):*\n]|\W*$)",
        r"(?i:answer|option|choice)(?: is)?\W+([A-Z])\b",
        r"\(([A-Z])\)",
    )
    found = next(filter(None, (re.search(pattern, text) for pattern in patterns)), None)
    return found[1] if found else _first_word(text)


PARSERS: dict[str, Parser] = {DEFAULT_PARSER: _thinking_in_space, "lmms-eval": _lmms_eval}


def find_parser(name: str) -> Parser:
    if name not in PARSERS:
        raise SpatioError(f"Unknown parser {name!r}. Choose from {', '.join(PARSERS)}.")
    return PARSERS[name]


def is_unparsed(row: Question, answer: str | float | None) -> bool:
    if row.numeric:
        return answer is None or answer != answer
    return str(answer).upper() not in [option[:1].upper() for option in row.options or "ABCD"]
