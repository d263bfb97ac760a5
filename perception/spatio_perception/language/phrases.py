"""Labelled noun phrases for training sentences, in a given vocabulary."""

from __future__ import annotations

import numpy as np

from spatio_perception.language import templates, words
from spatio_perception.language.grammar import expand, pick, plural
from spatio_perception.language.meaning import Piece
from spatio_perception.language.vocabulary import Vocabulary

ARTICLES = ("the", "the", "the", "the", "the", "", "", "a", "that", "this", "my")


class Phrases:
    def __init__(self, rng: np.random.Generator, vocabulary: Vocabulary) -> None:
        self._rng, self._vocabulary = rng, vocabulary
        self._taught = {
            word for name in (*vocabulary.kinds, *vocabulary.colours) for word in name.split()
        }

    def untaught(self, options: tuple[str, ...] | list[str]) -> str:
        """Pick one of these words that is not part of any name in the vocabulary."""
        while (word := pick(self._rng, options)) in self._taught:
            pass
        return word

    def thing(self, role: str | None, container_share: float, place_share: float) -> list[Piece]:
        """Return a random noun phrase. With probability ``place_share`` it also says where."""
        rng = self._rng
        article, name, kind, colour = self._name(container_share)

        def piece(text: str, part: str, **labels: str) -> Piece:
            return Piece(text, (part, role), **labels) if role else Piece(text)

        if rng.random() >= place_share:
            return [piece(f"{article} {name}".strip(), "name", kind=kind, colour=colour)]
        forms = (templates.TO_ANCHOR, templates.BEFORE_NOUN, templates.AFTER_NOUN)
        form = forms[rng.choice(3, p=[0.78, 0.12, 0.1])]
        relation = pick(rng, list(form))
        where = expand(rng, form[relation])
        if form is templates.BEFORE_NOUN:
            return [
                piece("the ", "name"),
                piece(where, "relation", relation=relation),
                piece(f" {name}", "name", kind=kind, colour=colour),
            ]
        # People link the two with all sorts of words, none of which decide anything.
        link = expand(rng, templates.LINKS) if rng.random() < 0.7 else self._loose_link()
        pieces = [
            piece(f"{article} {name}".strip(), "name", kind=kind, colour=colour),
            piece(f" {link} {where}".replace("  ", " "), "relation", relation=relation),
        ]
        if form is templates.TO_ANCHOR:
            article, name, kind, colour = self._name(0.45)
            pieces.append(
                piece(f" {article} {name}".replace("  ", " "), "anchor", kind=kind, colour=colour)
            )
        return pieces

    def things(self, role: str | None) -> Piece:
        """Return a random plural name, with no article."""
        _, name, kind, colour = self._name(0.2, several=True)
        return Piece(name, ("name", role), kind, colour) if role else Piece(name)

    def _loose_link(self) -> str:
        start = pick(self._rng, ("", "that ", "which "))
        return start + self.untaught(
            pick(self._rng, (words.LINK_WORDS, words.LINK_WORDS, words.STRAY_WORDS))
        )

    def _name(self, container_share: float, several: bool = False) -> tuple[str, str, str, str]:
        """Return a random article and name, and the kind and colour that the name means."""
        rng, known = self._rng, self._vocabulary
        solids = [kind for kind in known.kinds if kind not in known.containers]
        kinds = known.containers if rng.random() < container_share else solids
        kind = str(
            rng.choice([pick(rng, kinds or known.kinds), "any", "unknown"], p=[0.74, 0.08, 0.18])
        )
        colour = str(
            rng.choice(
                [pick(rng, known.colours or ["any"]), "any", "unknown"], p=[0.57, 0.36, 0.07]
            )
        )
        noun, adjective = self._noun(kind), self._adjective(colour)
        noun = plural(noun) if several else noun
        name = f"{self.untaught(words.IDLE_ADJECTIVES) * (rng.random() < 0.08)} {adjective} {noun}"
        if colour in known.colours and not several and rng.random() < 0.04:
            name = f"{noun} {pick(rng, ('that is', 'which is', 'coloured', 'colored'))} {adjective}"
        return pick(rng, ARTICLES), " ".join(name.split()), kind, colour

    def _noun(self, kind: str) -> str:
        if kind != "unknown":
            return self._synonym(kind)
        if self._rng.random() < 0.25:
            return self._made_up_word()
        fruit = self._rng.random() < 0.05 and "orange" not in self._vocabulary.kinds
        return "orange" if fruit else self.untaught(words.OTHER_NOUNS)

    def _adjective(self, colour: str) -> str:
        if colour != "unknown":
            return "" if colour == "any" else self._synonym(colour)
        rng = self._rng
        adjective = (
            self.untaught(words.OTHER_ADJECTIVES) if rng.random() < 0.8 else self._made_up_word()
        )
        return adjective + f" {pick(rng, self._vocabulary.colours or [''])}" * (rng.random() < 0.25)

    def _synonym(self, name: str) -> str:
        word = pick(self._rng, words.SYNONYMS.get(name, (name,)))
        # A user's "block" is no longer a word for a cube.
        return ("object" if name == "any" else name) if word in self._taught else word

    def _made_up_word(self) -> str:
        rng = self._rng
        word = "".join(
            pick(rng, "bcdfghjklmnprstvwz") + pick(rng, "aeiou") + pick(rng, ["", *"lnrstdk"])
            for _ in range(rng.integers(1, 4))
        )
        return (
            word + "x"
            if word in (*self._taught, *words.HELD_OUT_NOUNS, *words.STRAY_WORDS)
            else word
        )
