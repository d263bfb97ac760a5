"""A sentence as the reader understands it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

UNDERSTOOD = 0.7  # the confidence from which a reading is believed


@dataclass(frozen=True, eq=False)
class Phrase:
    """The words that name a thing, and what the model takes them to mean."""

    text: str
    kind: np.ndarray
    colour: np.ndarray
    relation: str = "none"  # where it is: to its anchor, or with none to the viewer
    anchor: Phrase | None = None
    name: str = ""  # its words without those of the relation

    @property
    def known(self) -> bool:
        """Whether the model knows the phrase's kind and colour, and those of its anchor."""
        own = (1 - self.kind[-1]) * (1 - self.colour[-1]) > 0.5
        return bool(own) and (self.anchor is None or self.anchor.known)


@dataclass(frozen=True, eq=False)
class Reading:
    """A sentence as understood. ``verb`` is one of ``VERBS``, and ``unit`` one of ``UNITS``."""

    text: str
    verb: str
    confidence: float
    object: Phrase | None
    destination: Phrase | None
    unit: str
