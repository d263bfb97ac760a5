"""Filling the templates, to make labelled sentences."""

from __future__ import annotations

import re

import numpy as np

from spatio_perception.language import templates, words
from spatio_perception.language.grammar import INTO, ONTO, expand, pick
from spatio_perception.language.meaning import TOPICS, UNITS, Piece, Sentence
from spatio_perception.language.open_phrases import OPEN_VOCABULARY, OpenPhrases
from spatio_perception.language.phrases import Phrases
from spatio_perception.language.questions import QUESTIONS
from spatio_perception.language.vocabulary import Vocabulary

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
_SHARES = {
    **{"lift": 0.21, "put": 0.27, "name": 0.08, "other": 0.16},
    **{topic: 0.01 if " " in topic or topic == "height" else 0.19 / 6 for topic in TOPICS},
}
_SAYS_WHERE = {"lift": 0.3, "put": 0.2, "name": 0.35, "other": 0.06}


def training_sentences(vocabulary: Vocabulary, count: int) -> list[Sentence]:
    rng = np.random.default_rng(np.random.SeedSequence(0, spawn_key=[2]))
    phrases = OpenPhrases(rng) if vocabulary == OPEN_VOCABULARY else Phrases(rng, vocabulary)
    verbs = rng.choice(list(_SHARES), count, p=list(_SHARES.values()))
    return [_sentence(rng, phrases, vocabulary, str(verb)) for verb in verbs]


def _sentence(
    rng: np.random.Generator, phrases: Phrases, vocabulary: Vocabulary, verb: str
) -> Sentence:
    template = _template(rng, phrases, verb)
    unit = str(rng.choice(list(UNITS), p=[0.55, 0.15, 0.2, 0.1])) if "{u}" in template else "cm"
    says_where = _SAYS_WHERE.get(verb, 0.04)
    destination = phrases.thing("destination", 0.55, says_where / 3)
    hollow = any(piece.kind in vocabulary.containers for piece in destination[:1])
    suited = INTO if hollow and rng.random() < 0.6 else ONTO
    fillings = {
        "o": lambda: phrases.thing("object", 0.3 if verb in TOPICS else 0.08, says_where),
        "d": lambda: destination,
        "x": lambda: phrases.thing(None, 0.2, 0),
        "p": lambda: [phrases.things("object")],
        "u": lambda: [Piece(pick(rng, words.UNIT_WORDS[unit]))],
        "to": lambda: [
            Piece(pick(rng, suited if rng.random() < 0.7 else INTO + ONTO + _RARE_PREPOSITIONS))
        ],
    }
    pieces: list[Piece] = []
    for index, text in enumerate(re.split(r"\{(\w+)\}", template)):
        pieces += fillings[text]() if index % 2 else [Piece(text)]
    return Sentence(tuple(piece for piece in pieces if piece.text), verb, unit)


def _template(rng: np.random.Generator, phrases: Phrases, verb: str) -> str:
    """Return a random template for the verb, expanded, with openings and filler words added."""
    asks = verb in TOPICS
    template = pick(rng, (QUESTIONS if asks else templates.TRAINING)[verb])
    if verb == "name":
        return expand(rng, template + "(||||.|.|!|?)")
    if not asks and rng.random() < 0.35:
        template = (
            f"{templates.OPENINGS if rng.random() < 0.65 else templates.PREAMBLES} {template}"
        )
    if not asks and rng.random() < 0.25:
        template += templates.CLOSINGS
    template = expand(rng, template.removesuffix("?") + ("(?|?|?|.|)" if asks else "(||||.|.|!|?)"))
    pieces = template.split()
    # People use words that no template has. One that means nothing should change nothing.
    for _ in range(rng.binomial(2, 0.25 if asks else 0.18)):
        stray = phrases.untaught(
            words.CHATTER if rng.random() < (0.7 if asks else 0.4) else words.STRAY_WORDS
        )
        pieces.insert(int(rng.integers(len(pieces) + 1)), stray)
    template = " ".join(pieces)

    def chatter() -> str:
        return " ".join(phrases.untaught(words.CHATTER) for _ in range(rng.integers(1, 7)))

    if rng.random() < 0.3:
        template = f"{chatter()}{pick(rng, ('', '', ',', ':', '.'))} {template}"
    if rng.random() < 0.15:
        template = f"{template}{pick(rng, ('', ','))} {chatter()}"
    return template
