"""What a question asks to have measured.

Patterns read the usual forms. The model's reader takes other wordings, but it guesses at questions
that it was never taught, so its reading is believed only if the question's words bear it out.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from spatio_robot import SpatioError

from spatio_perception.language.meaning import SENSES, TOPICS
from spatio_perception.language.point_mentions import STAND_INS, with_stand_ins
from spatio_perception.language.question_forms import CUES, FORMS
from spatio_perception.language.question_rewrites import plainly
from spatio_perception.language.text import clean_text

if TYPE_CHECKING:
    from spatio_perception.language.reading import Phrase, Reading

OF_THE_VIEW = ("camera-height", "nearest-range")
_OF_ONE_THING = ("name", "count", "range", "width", "height")
_UNITS = {
    "cm": "cm|centimet(?:re|er)s",
    "mm": "mm|millimet(?:re|er)s",
    "m": "m|met(?:re|er)s",
    "in": "inches",
}
_IN_UNITS = re.compile(
    "(?:^|,? )(?:measured )?in (?:{})\\b".format(
        "|".join(f"(?P<_{a}>{b})" for a, b in _UNITS.items())
    )
)
_HOW_MANY_UNITS = re.compile(
    f"how many ({'|'.join(_UNITS.values())}) (tall|high|wide|long|away|apart|from)\\b"
)
_VIEW = r"(\w+ )?(picture|image|photo|photograph|scene|view|frame|video|table|desk|screen|room)\b"
_IN_VIEW = re.compile(f" (in|on) (the|this|my) {_VIEW}$")
_ARTICLE = r"\b(?:the|my|our|this|that|an?|any) "
_NO_THING = re.compile(
    f"{_ARTICLE}({_VIEW}|(left|right|middle|centre|center|front|back|background|foreground|camera|viewer|lens|way)\\b)"
)
_MEASURE = re.compile(
    f"{_ARTICLE}(total )?(distance|separation|spacing|number|count|width|diameter|height)\\b"
)
_COMPARES = re.compile(r"\b(or|than)\b|[,?!]|\. ")
_PLACES = re.compile(
    r"\b(in|inside|on|under|below|beside|next to) \0|\b(left|right|middle|front|back|above|off)\b"
)
_VERB = re.compile(r" (is|located|placed|lying|sitting|standing|appear|lie|sit|exist|remain)$")
# A name that runs on into another clause is more than a name.
_CLAUSE = re.compile(r"(?<!that )(?<!which )\b(is|are)\b|\b(if|when|how|what|compared)\b|[;:]")
_AFTERTHOUGHT = re.compile(r"[?.] (please )?(answer|reply)\b[^?]*$")
# With these words, a question is not about the range, count or height of objects on a table.
_ELSEWHERE = {
    "range": re.compile(r"\b(left of|right of|in front of|behind|above|below|from|off)\b"),
    "count": re.compile(r"\b(people|persons|humans|men|women|children)\b"),
    "height": re.compile(r"\b(above|off|over|from)\b"),
    "length": re.compile(r"\b(been|going to|good for|until)\b"),
}


@dataclass(frozen=True)
class Subject:
    """A thing that a question names, or a marked point, whose ``text`` is then its letter."""

    text: str
    phrase: Phrase | None = None  # as the reader has it, if that read the question
    is_point: bool = False


@dataclass(frozen=True)
class Query:
    topic: str  # one of the reader's, or of the patterns'
    subjects: tuple[Subject, ...]
    unit: str = "cm"

    @property
    def letters(self) -> str:
        return "".join(subject.text for subject in self.subjects if subject.is_point)


def read_query(
    question: str,
    understand: Callable[[str], Reading | None],
    points: Collection[str] = (),
    open_names: bool = True,
) -> Query | None:
    """Return None for a question that no measurement answers. ``points`` are the marks' letters."""
    question, letters = with_stand_ins(question, points)
    try:
        text = clean_text(question)
    except SpatioError:
        return None
    query = _by_pattern(text) if open_names else None
    if query is None or _runs_on(query):
        query = _by_reader(understand(question), open_names)
    if query is None or (open_names and _asks_otherwise(query)):
        return None
    names = dict(zip(STAND_INS, letters, strict=False))
    subjects = tuple(
        Subject(names[one.text], is_point=True) if one.text in names else one
        for one in query.subjects
    )
    query = replace(query, subjects=subjects)
    is_placing = query.topic in ("range", "distance", "side", "depth") or query.topic.endswith(
        SENSES
    )
    return (
        query if sorted(query.letters) == sorted(letters) and (is_placing or not letters) else None
    )


def _asks_otherwise(query: Query) -> bool:
    words = _ELSEWHERE.get(query.topic)
    return bool(words and words.search(query.subjects[0].text))


def _runs_on(query: Query) -> bool:
    """Return whether a pattern took a verb into a name, as in "is the cup located left of ..."."""
    return any(_VERB.search(subject.text) for subject in query.subjects)


def _is_a_name(phrase: str) -> bool:
    return not (_NO_THING.match(phrase) or _COMPARES.search(phrase) or _CLAUSE.search(phrase))


def _as_extent(match: re.Match[str]) -> str:
    """Return "how tall in inches" for "how many inches tall", which is no count."""
    far = "far " if match[2] in ("away", "apart", "from") else ""
    return f"how {far}{match[2]} in {match[1]}"


def _by_pattern(text: str) -> Query | None:
    text = _HOW_MANY_UNITS.sub(_as_extent, text)
    unit = _IN_UNITS.search(text)
    text = _IN_UNITS.sub("", _AFTERTHOUGHT.sub("", text))
    text = plainly(text)
    for topic, pattern in FORMS.items():
        if not (
            match := re.fullmatch(pattern, _IN_VIEW.sub("", text) if topic == "count" else text)
        ):
            continue
        phrases = [group.strip() for group in match.groups() if group]
        phrases = [" ".join(phrases)] if topic == "count" else phrases
        if all(map(_is_a_name, phrases)):
            subjects = tuple(Subject(_IN_VIEW.sub("", phrase)) for phrase in phrases)
            return Query(topic, subjects, str(unit.lastgroup)[1:] if unit else "cm")
    return None


def _by_reader(reading: Reading | None, open_names: bool) -> Query | None:
    if reading is None or reading.verb not in (*TOPICS, "name"):
        return None
    phrases = [phrase for phrase in (reading.object, reading.destination) if phrase]
    if len(phrases) != (1 if reading.verb in _OF_ONE_THING else 2):
        return None
    if open_names and not _is_borne_out(reading, [phrase.text for phrase in phrases]):
        return None
    return Query(reading.verb, tuple(Subject(one.text, one) for one in phrases), reading.unit)


def _is_borne_out(reading: Reading, phrases: list[str]) -> bool:
    """Return whether the other words name the topic, and no further thing or place."""
    rest, sense = reading.text.strip(".?! "), reading.verb.rpartition(" ")[2]
    for phrase in phrases:
        rest = rest.replace(phrase, "\0", 1)
    starts = [match.start() for match in re.finditer(_ARTICLE + "(?!\0)", rest)]
    is_sideways = sense in ("side", "left", "right", "nearer", "farther")
    return (
        bool(re.search(CUES[sense], rest))
        and not any(map(_COMPARES.search, phrases))
        and all(_NO_THING.match(rest, at) or _MEASURE.match(rest, at) for at in starts)
        and (is_sideways or not _PLACES.search(rest))
    )
