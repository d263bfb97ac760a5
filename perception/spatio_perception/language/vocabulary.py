"""The names of things that a model knows, or that a training set uses."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Vocabulary:
    kinds: tuple[str, ...] = ()
    colours: tuple[str, ...] = ()
    containers: tuple[str, ...] = ()  # the kinds that things go into, and not on top of

    def __or__(self, other: Vocabulary) -> Vocabulary:
        """Return the union of two vocabularies, in which this one's words keep their indices."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Vocabulary(*(tuple(dict.fromkeys([*own, *new])) for own, new in pairs))
