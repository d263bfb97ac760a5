"""From a name and the places that follow it to a referent. No noun is known here but the table's."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from spatio_perception.parsing.chunks import Chunk, join_words
from spatio_perception.parsing.errors import DeclinedError, fault
from spatio_perception.parsing.places import Place
from spatio_perception.parsing.tags import NUMBERS, SEVERAL
from spatio_perception.scene.plans import RELATIONS, SIDES, Referent, Selector

COLOURS = "red green blue yellow purple white black grey gray brown pink silver gold".split()
_TABLES = {*"table desk tabletop counter countertop worktop workbench surface ground".split()}
_ONE, _MANY = (
    {"it", "that", "this", "this one", "that one"},
    re.compile(r"(them|those|these)( both| all)?|(both|all|each)( of (them|those|these))|both"),
)
_NUMBER = rf"\d+|{'|'.join(NUMBERS)}"
_DETERMINER = re.compile(
    r"(?:(?:(?P<vague>some(?: of)?|a few|a couple of|a lot of|several|most(?: of)?|half(?: of)?)|"
    r"(?P<any>(?:any one|any|one|either) of|an?|any|another|one)|"
    r"(?P<all>(?:all|both|each)(?: of)?|every)) )?"
    rf"(?P<the>(?:the|that|this|these|those|my|your|our) )?(?:(?P<count>{_NUMBER})(?: of the)? )?"
)
_SELECTORS = {
    "left_of": "left leftmost left-most left-hand",
    "right_of": "right rightmost right-most right-hand",
    "in_front_of": "front frontmost nearest closest nearer closer near",
    "behind": "back rear rearmost farthest furthest farther further far",
    "biggest": "big large bigger larger biggest largest huge",
    "smallest": "small little smaller smallest tiny tiniest",
    "tallest": "tall taller tallest",
    "longest": "longer longest",
    "shortest": "shorter shortest",
    "top": "top topmost upper uppermost",
    "bottom": "bottom lower lowest",
    "middle": "middle center centre",
    "other": "other remaining else",
    "empty": "empty",
}
_SELECTOR_OF = {word: relation for relation, words in _SELECTORS.items() for word in words.split()}
# A picture does not show these, or the skills do not count so.
_UNSEEN = re.compile(
    r"first(?! aid)|second|third|fourth|last|next|previous|heavy|heavier|lighter|favou?rite|correct|"
    r"wrong|non-\w+|\w{3,}(?<!for)(?<!harv)est"
)
WORDS = (*_SELECTOR_OF, *COLOURS, "the", "all", "both", "every", "everything", "them", "table")


def has_superlative(text: str) -> bool:
    return any(word in _SELECTOR_OF and word.endswith(("est", "most")) for word in text.split())


def is_table(name: Chunk) -> bool:
    return name.words[-1] in _TABLES and "of" not in name.words and "with" not in name.words


def is_pronoun(name: Chunk) -> bool:
    return name.text in _ONE or is_plural_pronoun(name)


def is_plural_pronoun(name: Chunk) -> bool:
    return bool(_MANY.fullmatch(name.text))


class Referents:
    """Builds the referents of one sentence.

    ``it`` is what a pronoun in one of their places stands for.
    """

    def __init__(self, is_word: Callable[[str], bool]) -> None:
        self._is_word, self._numbers = is_word, itertools.count()
        self._known: dict[str, int] = {}
        self._last_noun = "thing"
        self.it: Referent | None = None

    def held(self) -> Referent:
        return Referent("it", "", next(self._numbers), "held")

    def each(self, name: Chunk, places: Sequence[Place] = ()) -> list[Referent]:
        """Return one referent, or several for "two cubes" and for "the red and blue cubes"."""
        colour = f"(?:{'|'.join(COLOURS)}|orange)"
        pair = re.fullmatch(rf"(.*?)({colour}) and ({colour}) (.+)", name.text)
        if pair and name.tag == SEVERAL:
            start = pair[1].replace("both", "").strip() or "the"
            texts = (f"{start} {pair[number]} {pair[4]}" for number in (2, 3))
            return [self.one(Chunk(SEVERAL, tuple(text.split())), places) for text in texts]
        referent = self.one(name, places, several=True)
        if referent.kind != "any" or referent.count is None:
            return [referent]
        single = replace(referent, text=referent.name + referent.text[len(name.text) :], count=None)
        return [
            replace(single, mention=next(self._numbers)) for _ in range(min(referent.count, 99))
        ]

    def one(self, name: Chunk, places: Sequence[Place] = (), several: bool = True) -> Referent:
        """Return a single referent for a name and the places that describe it.

        Without ``several``, a plural names one thing, as in "next to the tissues".
        """
        if is_table(name):
            return Referent(name.text, "", next(self._numbers), "table")
        if is_pronoun(name):
            if self.it is None or places:
                raise DeclinedError(name.text, "refers to nothing that was named before.")
            return self.it
        referent = self._named(name, several)
        selectors = [*self._selectors(places), *referent.selectors]
        text = " ".join([name.text, *(place.text for place in places)])
        if selectors or referent.kind != "the":
            return replace(referent, text=text, selectors=tuple(selectors))
        plain = referent.name.removeprefix("a ")
        mention = self._known.setdefault(plain, referent.mention)
        as_said = (
            name.text if name.text.endswith(plain) and "same" not in name.words else f"the {plain}"
        )
        return Referent(name.text, as_said, mention)

    def _named(self, name: Chunk, several: bool) -> Referent:
        text = re.sub(r"^everything\b", "all things", name.text)
        text = re.sub(r"^(some|any)thing\b", "a thing", text)
        text = re.sub(r"^(all of )?the (rest|others)$", "all other things", text)
        if text.split()[0] in ("its", "their"):
            raise DeclinedError(text, "is a part of a thing, and the arm moves whole things.")
        start = _DETERMINER.match("all things" if text == "all" else text)
        text = start.string if start else text
        assert start is not None
        words = [word for word in text[start.end() :].split() if word != "same"]
        count = int(NUMBERS.get(start["count"], start["count"])) if start["count"] else None
        is_plural = bool(start["all"]) or (several and name.tag == SEVERAL)
        if (start["vague"] and (is_plural or start["vague"] != "some")) or count == 0:
            raise DeclinedError(name.text, "does not say how many.")
        if count and not (is_plural and words[-1].endswith("s")):  # as in "the 9 volt battery"
            words, count = [start["count"], *words], None
        chosen = [
            word
            for at, word in enumerate(words)
            if word in _SELECTOR_OF
            and not {"of", "with"}.intersection(words[:at])
            and (at < len(words) - 1 or len(words) == 1 or word == "else")
        ]
        words = [word for word in words if word not in chosen]
        number = next(self._numbers)
        if number == 0 and any(_SELECTOR_OF[word] == "other" for word in chosen):
            raise DeclinedError(name.text, "refers to nothing that was named before.")
        if (
            unseen := _UNSEEN.match(" ".join(words))
            or next(filter(None, map(_UNSEEN.fullmatch, words[1:-1])), None)
        ) and unseen[0] in words:
            raise DeclinedError(unseen[0], f'in "{name.text}" cannot be told from a picture.')
        words = self._singular(words, is_plural or " of " in f"{start[0]} ")
        is_any = start["any"] or start["vague"] or (count and not (start["the"] or start["all"]))
        is_any = is_any or (count and start[0].endswith("of the "))
        return Referent(
            name.text,
            f"a {join_words(words)}",
            number,
            "any" if is_any else "all" if is_plural else "the",
            tuple(Selector(_SELECTOR_OF[word]) for word in chosen),
            2 if start["all"] and start["all"].startswith("both") else count,
        )

    def _singular(self, words: list[str], is_plural: bool) -> list[str]:
        """Return the name in the singular. "The blue one" takes the noun that was named last."""
        if words[:1] in (["thing"], ["things"]) and words[-1] in COLOURS:
            words = [*words[1:], "thing"]
        if words[-1:] in (["one"], ["ones"]) or not words:
            return [*words[:-1], self._last_noun]
        if all(word in COLOURS for word in words):
            return [*words, "thing"]
        end = next(
            (at for at, word in enumerate(words) if word in ("of", "with", "that", "which")), 0
        )
        head = (end or len(words)) - 1
        noun = words[head]
        if is_plural and noun.endswith("s") and not noun.endswith("ss"):
            endings = (("ves$", "fe"), ("ves$", "f"), ("(ch|sh|x|ss|o)es$", r"\1"), ("ies$", "y"))
            forms = [
                noun[:-1],
                *(re.sub(*pair, noun) for pair in endings if re.search(pair[0], noun)),
            ]
            noun = next(filter(self._is_word, forms), forms[-1] if noun[-3:] != "ves" else forms[0])
        self._last_noun = noun
        return [*words[:head], noun, *words[head + 1 :]]

    def _selectors(self, places: Sequence[Place]) -> list[Selector]:
        """Turn the places that follow a name into selectors.

        Each place describes the name before it, except that a source or an exception describes the
        first name.
        """
        if not places:
            return []
        place, *rest = places
        end = next(
            (at for at, one in enumerate(rest) if one.relation in ("from", "out", "except")),
            len(rest),
        )
        relation = {"from": "in_or_on", "out": "in_or_on", "middle_of": "between"}.get(
            place.relation, place.relation
        )
        on_table = bool(place.anchors) and is_table(place.anchors[0])
        if on_table and relation in (*SIDES, "region", "between"):
            sides = re.findall(r"left|right|front|back|middle|cent", place.words)
            side = _SELECTOR_OF.get(sides[-1] if sides else "", "middle")
            side = "table_centre" if side == "middle" else side
            return [Selector(side), *self._selectors(rest)]
        if on_table and relation in ("in", "on", "in_or_on"):
            return [Selector("on_table"), *self._selectors(rest)]
        if place.distance or on_table:
            raise fault(place.text, "detail")
        if place.is_bare and relation in (*SIDES, "middle"):
            return [Selector(relation), *self._selectors(rest)]
        if not place.anchors and re.search(r"\btop$", place.words):
            return [Selector("top"), *self._selectors(rest)]
        if relation == "holding" and rest and not rest[0].anchors:  # its "in it"
            del rest[0]
            end = max(0, end - 1)
        known = (*RELATIONS, "in_or_on", "nearest", "farthest", "holding", "except")
        if relation not in known or not place.anchors or place.is_goal:
            raise DeclinedError(place.text, "has no part in what is asked.")
        anchors = self.anchors(place, rest[:end])
        if relation == "except" and (
            anchors[0].kind == "any" or place.anchors[0].words[0] in NUMBERS
        ):
            raise DeclinedError(place.text, "does not say which.")
        if relation == "between" and place.relation == "middle_of" and anchors[0].kind != "all":
            relation = "between" if len(anchors) == 2 else "in_or_on"
        return [Selector(relation, anchors), *self._selectors(rest[end:])]

    def anchors(self, place: Place, following: Sequence[Place]) -> tuple[Referent, ...]:
        """Return the referents that a place is relative to. ``following`` describes the last."""
        several = place.relation in ("between", "middle_of", "except") and len(place.anchors) == 1
        *first, last = place.anchors
        return (*(self.one(name, (), False) for name in first), self.one(last, following, several))
