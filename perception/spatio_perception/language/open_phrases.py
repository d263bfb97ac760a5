"""Noun phrases of any length, for a reader that only has to find where a name starts and ends."""

from __future__ import annotations

import numpy as np

from spatio_perception.language import words
from spatio_perception.language.grammar import pick, plural
from spatio_perception.language.names import NAMES
from spatio_perception.language.phrases import ARTICLES, Phrases
from spatio_perception.language.vocabulary import Vocabulary

# Its one kind stands for every noun but "thing" and the like. It has no colours: a phrase's colour
# is "any" if its words describe the thing's looks, and "unknown" if one of them does not.
OPEN_VOCABULARY = Vocabulary(kinds=("named",))

_COLOURS = (
    "red green blue yellow purple orange white black grey gray brown pink silver gold".split()
)
_LOOKS = """
ball-point blank bright ceramic checked clear closed crumpled curved dark dirty disposable electric
empty flat folded fresh glass leather light little long metal open oval painted pale paper plastic
plush printed rectangular ripe round rubber shiny short small soft spotted square steel striped
stuffed tall thin tiny toy transparent wide wooden big large
""".split()
_UNSEEN = """
biggest smallest largest tallest shortest longest heaviest lightest bigger smaller larger taller top
bottom middle second third other last first next previous same remaining heavy non-red non-blue wrong
""".split()
_MODIFIERS = """
aluminium baby baking beer cardboard cereal chess chocolate cleaning coffee cooking cracker cutting
dish drinking energy frying fruit garden glue golf hair hand ice juice ketchup kitchen lego lunch
masking measuring medicine milk mixing mustard nail olive paint peanut pepper pill playing power
pump rolling salad salt screw shampoo snack soap soda soup spray sugar tea tennis tissue tomato tool
tooth tuna usb vitamin watering water wine wrist
""".split()
_PORTIONS = "bag bar bottle box bunch can carton cup jar pack packet pair piece roll slice stick tin tube".split()
_LISTED = [name for name in NAMES if set(name.split()).isdisjoint(words.HELD_OUT_NOUNS)]
# Nouns that are verbs, colours or small talk too, and so are easily left out of a name.
_ALSO_OTHER_WORDS = """
can can can can cloth game holder kit light machine orange pad part ring roll set stand stick watch
""".split()
_COMMONEST = ("cube", "block", "ball", "sphere", "cylinder", "bowl", "plate")


class OpenPhrases(Phrases):
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng, Vocabulary())

    def _name(self, container_share: float, several: bool = False) -> tuple[str, str, str, str]:
        rng = self._rng

        def sometimes(options: list[str], chance: float) -> str:
            return pick(rng, options) if rng.random() < chance else ""

        kind = "any" if rng.random() < 0.07 else "named"
        noun = pick(rng, words.SYNONYMS["any"]) if kind == "any" else self.noun()
        if several:
            noun = plural(noun)
        elif kind == "named":
            noun = self.portion(noun)
        unseen, colour = sometimes(_UNSEEN, 0.06), sometimes(_COLOURS, 0.5)
        if colour and not several and rng.random() < 0.04:
            noun, colour = f"{noun} {pick(rng, ('that is', 'which is', 'coloured'))} {colour}", ""
        name = f"{unseen} {self.look(0.04)} {self.look(0.18)} {colour} {noun}"
        return pick(rng, ARTICLES), " ".join(name.split()), kind, "unknown" if unseen else "any"

    def look(self, chance: float) -> str:
        """Return, with this chance, an adjective for a thing's looks."""
        return pick(self._rng, _LOOKS) if self._rng.random() < chance else ""

    def portion(self, noun: str) -> str:
        """Return the noun, or now and then one such as "bag of apples" in its place."""
        rng = self._rng
        if rng.random() >= 0.12:
            return noun
        contents = self.noun()
        return f"{pick(rng, _PORTIONS)} of {plural(contents) if rng.random() < 0.6 else contents}"

    def noun(self) -> str:
        rng = self._rng

        def word() -> str:
            if rng.random() < 0.15:
                return self._made_up_word()
            if rng.random() < 0.12:
                return pick(rng, _ALSO_OTHER_WORDS)
            noun = pick(rng, words.OTHER_NOUNS if rng.random() < 0.3 else _LISTED)
            return plural(noun) if rng.random() < 0.03 else noun

        if rng.random() < 0.3:
            return pick(rng, _COMMONEST)
        count = rng.choice(3, p=[0.5, 0.38, 0.12])
        modifiers = [pick(rng, _MODIFIERS) if rng.random() < 0.6 else word() for _ in range(count)]
        return " ".join([*modifiers, word()])
