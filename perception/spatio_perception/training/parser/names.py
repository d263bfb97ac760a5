"""Labelled names for the tagger's training sentences. The parser itself never sees these lists."""

from __future__ import annotations

import numpy as np

from spatio_perception.language import words
from spatio_perception.language.grammar import expand, pick, plural
from spatio_perception.language.open_phrases import OpenPhrases
from spatio_perception.parsing.tags import CONTAINER, MORE, SEVERAL, THING

_CONTAINERS = """
bowl bowl bowl bowl cup cup box box basket bin pot pan jar drawer bucket container sink colander glass
crate bag vase tub holder case tin pitcher cabinet dish oven microwave fridge machine can kettle
carton dustbin saucepan skillet jug cupboard compartment organizer hamper wok caddy
""".split()
_SUPPORTS = """
plate plate plate tray tray towel cloth napkin mat coaster shelf book board stove burner rack paper
stand cube block block saucer lid laptop pad pillow bench chair scale sponge platter sheet stack pile
""".split()
# These end in "s", and yet are picked up as one thing.
_ONE_THING = """
scissors tongs keys glasses sunglasses headphones earbuds tweezers tissues chips grapes clothes pants
goggles chopsticks noodles crisps fries binoculars clippers wipes cards beans oats glass lens compass
cactus canvas thermos asparagus hummus
""".split()
_COLOUR = "(red|green|blue|yellow|purple|orange|white|black|grey|brown|pink|silver|gold|teal)"
_CHOOSING = (
    "(big|small|large|little|biggest|smallest|largest|bigger|smaller|larger|tallest|shortest|"
    "longest|other|left|right|leftmost|rightmost|top|bottom|middle|front|back|nearest|closest|"
    "farthest|first|second|last|same|remaining|heaviest|upper)"
)
_WITH = (
    f"with (the|a|) (|{_COLOUR}|{_COLOUR}|long|wooden) (cover|handle|lid|cap|label|stripes|logo|dots|top|"
    "rim|flowers|pattern|sticker|writing|tip|spots|lettering|face)"
)


class Names:
    """Each method returns a name in the templates' markup."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._open = rng, OpenPhrases(rng)

    def thing(self) -> str:
        rng, chance = self._rng, self._rng.random()
        if chance < 0.05:
            return self._named(THING, pick(rng, _ONE_THING))
        if chance < 0.09:
            return _marked(
                THING, expand(rng, f"(the|the|) ({_COLOUR}|{_COLOUR}|{_CHOOSING}) (one|one|)")
            )
        if chance < 0.11:
            return _marked(THING, expand(rng, f"(something|anything|the one) (|{_COLOUR})"))
        if chance < 0.2:
            return self.container() if rng.random() < 0.5 else self.support()
        while (noun := self._open.noun()).endswith("s"):
            pass
        return self._named(THING, noun)

    def container(self) -> str:
        return self._named(CONTAINER, self._compound(_CONTAINERS))

    def support(self) -> str:
        return self._named(THING, self._compound(_SUPPORTS))

    def several(self) -> str:
        rng = self._rng
        if rng.random() < 0.15:
            whole = f"(everything|everything|everything (else|{_COLOUR})|all|both|all of them|them all|the rest)"
            return _marked(SEVERAL, expand(rng, whole))
        noun = pick(rng, words.SYNONYMS["any"]) if rng.random() < 0.15 else self._open.noun()
        colours = f"(|||{_COLOUR}|{_COLOUR}|{_COLOUR} and {_COLOUR}|other|small|remaining)"
        if rng.random() < 0.12:
            return _marked(SEVERAL, expand(rng, f"(every|each) {colours} {noun}"))
        start = "(the|the|the|the|the|the|||all|all|all the|all the|all of the|both|both of the|both the|"
        start += "two|three|the two|2|all three|these|those|some|my|each of the|a few)"
        return _marked(SEVERAL, expand(rng, f"{start} {colours} {plural(noun)}"))

    def _compound(self, heads: list[str]) -> str:
        first = self._open.noun().split()[0] if self._rng.random() < 0.25 else ""
        return f"{first} {pick(self._rng, heads)}"

    def _named(self, tag: str, noun: str) -> str:
        rng = self._rng

        def sometimes(template: str, chance: float) -> str:
            return template if rng.random() < chance else ""

        if rng.random() < 0.02:
            return _marked(tag, expand(rng, f"(one|any|any one) of (the|these) {plural(noun)}"))
        parts = (
            "(the|the|the|the|the|the|the|the|the|the|the||||a|a|an|that|this|my|(any|one|another|your|some))",
            sometimes(f"({_CHOOSING}|{_CHOOSING}|(upper|lower|top|front|back) (left|right))", 0.11),
            self._open.look(0.15),
            sometimes(_COLOUR, 0.4),
            sometimes(f"(and {_COLOUR}|handled|coloured|shaped|{_COLOUR}-striped)", 0.02),
            self._open.portion(noun) if tag == THING else noun,
            sometimes(
                f"({_WITH}|{_WITH}|(that is|which is) {_COLOUR}|of the {self._open.noun()})", 0.05
            ),
        )
        return _marked(tag, expand(rng, " ".join(parts)))


def _marked(tag: str, name: str) -> str:
    first, _, rest = name.partition(" ")
    return f"<{tag} {first}> <{MORE} {rest}>"
