"""Filling templates: instructions for episodes, and labelled sentences for training."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from spatio_perception.training.dataset import Mention, Sentence
from spatio_robot import SpatioError

from spatio_sim.catalogue import COLOURS
from spatio_sim.language import templates, words

T = TypeVar("T")

PHRASINGS: dict[str, Mapping[str, Sequence[str]]] = {
    "held-out": templates.HELD_OUT,
    "validation": templates.VALIDATION,
}
_CHOICE = re.compile(r"\(([^()]*)\)")
_INTO, _ONTO = ("in", "into", "inside"), ("on", "onto", "on top of")
_RARE_PREPOSITIONS = (
    "inside of",
    "within",
    "upon",
    "atop",
    "on to",
    "in to",
    "on the top of",
    "in the middle of",
)
_VERB_SHARES = {"lift": 0.22, "put": 0.46, "name": 0.12, "other": 0.2}


@dataclass(frozen=True)
class NounPhrase:
    text: str
    colour: str
    kind: str


def pick(rng: np.random.Generator, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def expand(rng: np.random.Generator, template: str) -> str:
    """Make each of the template's choices, the innermost first."""
    while _CHOICE.search(template):
        template = _CHOICE.sub(lambda match: pick(rng, match[1].split("|")), template)
    return " ".join(template.split())


def check_phrasing(phrasing: str) -> None:
    if phrasing not in PHRASINGS:
        raise SpatioError(f"Unknown phrasing {phrasing!r}. Choose from {', '.join(PHRASINGS)}.")


def instruction(
    rng: np.random.Generator, phrasing: str, target: NounPhrase, destination: NounPhrase | None
) -> str:
    """An episode's instruction, from templates that training never sees."""
    template = pick(rng, PHRASINGS[phrasing]["put" if destination else "lift"])
    preposition = pick(rng, _INTO if destination and destination.kind == "bowl" else _ONTO)
    return template.format(o=target.text, d=destination and destination.text, to=preposition)


def training_sentence(rng: np.random.Generator) -> Sentence:
    verb = str(rng.choice(list(_VERB_SHARES), p=list(_VERB_SHARES.values())))
    template = pick(rng, templates.TRAINING[verb])
    if verb != "name" and rng.random() < 0.35:
        template = (
            f"{templates.OPENINGS if rng.random() < 0.65 else templates.PREAMBLES} {template}"
        )
    if verb != "name" and rng.random() < 0.25:
        template += templates.CLOSINGS
    template = expand(rng, template + "(||||.|.|!|?)")
    if verb != "name" and rng.random() < 0.2:
        template = _with_stray_word(rng, template)
    if verb != "name" and rng.random() < 0.3:
        template = f"{_chatter(rng)}{pick(rng, ('', '', ',', ':', '.'))} {template}"
    if verb != "name" and rng.random() < 0.15:
        template = f"{template}{pick(rng, ('', ','))} {_chatter(rng)}"
    phrases = {
        "o": _noun_phrase(rng, 0.08),
        "d": _noun_phrase(rng, 0.55),
        "x": _noun_phrase(rng, 0.2),
    }
    suited = _INTO if phrases["d"].kind == "bowl" else _ONTO
    preposition = pick(rng, suited if rng.random() < 0.7 else _INTO + _ONTO + _RARE_PREPOSITIONS)
    return _fill(template.replace("{to}", preposition), verb, phrases)


def _fill(template: str, verb: str, phrases: Mapping[str, NounPhrase]) -> Sentence:
    text, mentions = "", {}
    for index, piece in enumerate(re.split(r"\{(\w)\}", template)):
        if index % 2:
            phrase = phrases[piece]
            mentions[piece] = Mention(
                len(text), len(text) + len(phrase.text), phrase.colour, phrase.kind
            )
            piece = phrase.text
        text += piece
    return Sentence(text, verb, mentions.get("o"), mentions.get("d"))


def _with_stray_word(rng: np.random.Generator, template: str) -> str:
    """People use words that no template has. One that means nothing should change nothing."""
    pieces = template.split()
    pieces.insert(int(rng.integers(len(pieces) + 1)), pick(rng, words.STRAY_WORDS))
    return " ".join(pieces)


def _chatter(rng: np.random.Generator) -> str:
    return " ".join(pick(rng, words.CHATTER) for _ in range(rng.integers(1, 7)))


def _made_up_word(rng: np.random.Generator) -> str:
    syllables = (
        pick(rng, "bcdfghjklmnprstvwz") + pick(rng, "aeiou") + pick(rng, ["", *"lnrstdk"])
        for _ in range(3)
    )
    word = "".join(list(syllables)[: rng.integers(1, 4)])
    return word + "x" if word in (*COLOURS, *words.HELD_OUT_NOUNS, *words.STRAY_WORDS) else word


def _noun_phrase(rng: np.random.Generator, container_share: float) -> NounPhrase:
    kind = pick(
        rng, ("bowl", "plate") if rng.random() < container_share else ("cube", "ball", "cylinder")
    )
    kind = str(rng.choice([kind, "any", "unknown"], p=[0.72, 0.05, 0.23]))
    colour = str(rng.choice([pick(rng, COLOURS), "any", "unknown"], p=[0.63, 0.29, 0.08]))
    if kind == "any" and colour == "any":
        colour = pick(rng, COLOURS)
    if kind != "unknown":
        noun = pick(rng, words.NOUNS[kind])
    elif rng.random() < 0.25:
        noun = _made_up_word(rng)
    else:
        noun = pick(rng, words.OTHER_NOUNS) if rng.random() < 0.95 else "orange"
    adjective = ""
    if colour == "unknown":
        adjective = pick(rng, words.OTHER_ADJECTIVES) if rng.random() < 0.8 else _made_up_word(rng)
        adjective += f" {pick(rng, COLOURS)}" * (rng.random() < 0.25)
    elif colour != "any":
        adjective = pick(rng, words.COLOUR_SYNONYMS.get(colour, (colour,)))
    idle = pick(rng, words.IDLE_ADJECTIVES) * (rng.random() < 0.08)
    article = pick(rng, ("the", "the", "the", "the", "the", "", "", "a", "that", "this", "my"))
    text = f"{article} {idle} {adjective} {noun}"
    if colour in COLOURS and rng.random() < 0.04:
        text = f"{article} {noun} {pick(rng, ('that is', 'which is', 'coloured', 'colored'))} {adjective}"
    return NounPhrase(" ".join(text.split()), colour, kind)
