"""The words that say where: prepositions, sides and directions."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from spatio_perception.language.meaning import UNITS
from spatio_perception.language.words import UNIT_WORDS
from spatio_perception.parsing.chunks import Chunk
from spatio_perception.parsing.errors import DeclinedError
from spatio_perception.parsing.tags import NUMBERS

_A_LITTLE = 0.03  # metres
_TOWARDS = r"(?:(?:to|towards?|on|at|in|from) )?(?:(?:the|my) )?(?:far |furthest |farthest )?"
_SIDE = r"(?:[- ]hand)?(?: side)?"
_CORNER = r"(?:(?:front|back|top|bottom|upper|lower|far|near|left|right|hand) )*"
_VIEWER = r"(?:me|the camera)"
# Each relation's words. The first that fits is taken. With "of" or the like a name must follow.
_ANCHORED = {
    "region": rf"(?:to|in|into|on|at|from|near) the {_CORNER}(?:corner|edge|end|part|half|bottom) of",
    "left_of": rf"{_TOWARDS}left{_SIDE} (?:of|to|from)",
    "right_of": rf"{_TOWARDS}right{_SIDE} (?:of|to|from)",
    "in_front_of": r"(?:(?:to|in|at) )?(?:the )?(?:in)?front of",
    "behind": r"(?:to |from )?behind|beyond|(?:in|at|to) (?:the )?back of|on the far side of",
    "between": r"(?:in |halfway |from )?between",
    "middle_of": r"(?:in|into|to|at|on|onto|from) the (?:middle|center|centre) of",
    "nearest": r"(?:nearest|closest)(?: to)?",
    "farthest": r"(?:farthest|furthest|farther|further|most distant)(?: away)? from",
    "next_to": r"(?:from )?(?:next to|besides?|near(?:er)?(?: to)?|by|close(?:r)? to|adjacent to|"
    r"alongside|(?:to|at|on) the side of)",
    "out": r"out(?: of| from)?|off(?: of| from)?(?: the top of)?",
    "from": r"from(?: inside(?: of)?| within| in| (?:on |the )top of| on)?",
    "in": r"in ?to|inside(?: of)?|within|in",
    "on": r"(?:on|on ?to|to) (?:the )?top(?: of)?|on ?to|upon|atop|on",
    "to": r"(?:over |across )?to",
    "towards": r"towards?",
    "over": r"over|above",
    "holding": r"with|has|containing|holding",
    "except": r"except(?: for)?|but|apart from|other than",
}
_BARE = {
    "in_front_of": rf"forwards?|(?:to|towards?|at|in|on) (?:the )?front(?! of)|"
    rf"(?:towards?|nearest|closest|closer)(?: to)? {_VIEWER}",
    "behind": rf"back(?:wards?)|(?:to|towards?|at|in) the (?:back|rear)(?! of)|(?:further|furthest|farthest) "
    rf"(?:back|away)(?! from)|(?:away|furthest|farthest) from {_VIEWER}",
    "left_of": rf"{_TOWARDS}left(?:wards?)?{_SIDE}(?!(?:[- ]hand)?(?: side)? (?:of|to|from|corner|edge)\b)",
    "right_of": rf"{_TOWARDS}right(?:wards?)?{_SIDE}(?!(?:[- ]hand)?(?: side)? (?:of|to|from|corner|edge)\b)",
    "middle": r"(?:in|from) the (?:middle|center|centre)(?! of)",
    "there": r"there",
    "itself": r"(?:in|on|inside) it",
}
LINKS = frozenset(
    "that which that's is are you see can lies lying sits sitting stands standing rests resting "
    "located positioned situated placed parked found seen kept currently".split()
)
_HEDGE = re.compile(
    r"(?:just|directly|immediately|somewhere|way|straight|exactly|about|(?:over|back|down|up)(?= (?:to|on|in))|"
    r"right(?= (?:next|behind|beside|by|in|into|inside|on|onto|between)\b)|"
    r"(?P<little>slightly|a (?:little|bit)(?: bit)?)|"
    rf"(?:by )?(?:about )?(?P<number>\d+(?:\.\d+)?|{'|'.join(NUMBERS)}) (?P<unit>\w+)) "
)
_COMPOUND = re.compile(r"\b(?:the )?(table|desk)(?:'s)? (center|centre|middle)\b")
_UNIT_OF = {
    form: UNITS[unit]
    for unit, words in UNIT_WORDS.items()
    for word in words
    for form in (word, word.removesuffix("s"), word.removesuffix("es"))
} | {"m": UNITS["m"]}
WORDS = tuple(re.findall("[a-z]{3,}", " ".join([*_ANCHORED.values(), *_BARE.values()])))


@dataclass(frozen=True)
class Place:
    words: str
    relation: str
    is_bare: bool = False  # whether it takes no name, as "to the left" does
    describes: bool = False  # whether it can only say where a thing is now, as after "that is"
    distance: float | None = None  # metres
    anchors: tuple[Chunk, ...] = ()

    @property
    def text(self) -> str:
        return f"{self.words} {' and '.join(anchor.text for anchor in self.anchors)}".strip()

    @property
    def is_goal(self) -> bool:
        """Whether the place can only be a destination, as with "into", and not a description."""
        return self.relation in ("to", "towards") or (
            self.relation in ("in", "on") and bool(re.search(r"\b(in ?|on ?)?to\b", self.words))
        )


def unpack_places(text: str) -> str:
    """Return the text with "table centre" and the like spelt out as "the centre of the table"."""
    return _COMPOUND.sub(r"the \2 of the \1", text)


def places_in(chunk: Chunk, describes: bool = False) -> list[Place]:
    """Split a chunk of place words into places. "On the left in" gives two."""
    rest, places = " ".join(chunk.words) + " ", []
    start, distance, is_exact = rest, None, False
    while rest:
        word, _, after = rest.partition(" ")
        if word == "little":  # whose article was taken for filler
            rest = f"a {rest}"
        if word in LINKS:
            rest, describes = after, True
        elif hedge := _HEDGE.match(rest):
            if hedge["number"] and hedge["unit"] not in _UNIT_OF:
                break
            is_exact |= bool(hedge["number"])
            distance, rest = _distance(hedge) or distance, rest[hedge.end() :]
        elif found := _first_place(rest):
            place, rest = found
            if is_exact and not place.is_bare:
                break
            words = start[: len(start) - len(rest)].strip()
            from_here = describes or (words.startswith("from ") and place.relation != "from")
            places.append(replace(place, words=words, describes=from_here, distance=distance))
            start, describes, distance, is_exact = rest, False, None, False
        else:
            break
    else:
        if places and distance and places[-1].is_bare:
            return [*places[:-1], replace(places[-1], distance=distance)]
        if not is_exact:
            return places
    raise DeclinedError(chunk.text, "is no place that the skills know.")


def _distance(hedge: re.Match[str]) -> float | None:
    if hedge["number"]:
        return float(NUMBERS.get(hedge["number"], hedge["number"])) * _UNIT_OF[hedge["unit"]]
    return _A_LITTLE if hedge["little"] else None


def _first_place(text: str) -> tuple[Place, str] | None:
    """Return the place with the most words that the text begins with, and the rest of the text."""
    found = [
        (match.end(), Place("", relation, table is _BARE))
        for table in (_BARE, _ANCHORED)
        for relation, pattern in table.items()
        if (match := re.match(f"(?:{pattern}) ", text))
    ]
    end, place = max(found, key=lambda pair: pair[0], default=(0, None))
    return (place, text[end:]) if place else None
