"""What a sentence can mean to the reader."""

from __future__ import annotations

from dataclasses import dataclass

# "name" is a bare phrase, and "other" whatever no skill does and no measurement answers.
ACTIONS = ("lift", "put", "name", "other")
SENSES = ("left", "right", "nearer", "farther")
TOPICS = (
    *("side", "depth", "count", "distance", "range", "width", "height"),
    *(f"{form} {sense}" for form in ("whether", "which") for sense in SENSES),
)
VERBS = ACTIONS + TOPICS
OPEN_FACETS = ("any", "unknown")  # after the known kinds, and after the known colours
RELATIONS = ("none", "nearest", "farthest", "left", "right", "front", "behind")
UNITS = {"cm": 0.01, "mm": 0.001, "m": 1.0, "in": 0.0254}  # in metres; the first is the default

# A word's tag is 0, or 1 plus its index here. In a question the two roles are its two things.
ROLES = ("object", "destination")
PARTS = tuple((part, role) for part in ("name", "anchor", "relation") for role in ROLES)


@dataclass(frozen=True)
class Piece:
    """A labelled run of words in a training sentence.

    ``kind`` and ``colour`` are each a known word, "any" or "unknown".
    """

    text: str
    part: tuple[str, str] | None = None
    kind: str | None = None
    colour: str | None = None
    relation: str | None = None


@dataclass(frozen=True)
class Sentence:
    pieces: tuple[Piece, ...]
    verb: str
    unit: str

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)
