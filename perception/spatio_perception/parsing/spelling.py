"""Mending small typos."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from rapidfuzz import process
from rapidfuzz.distance import OSA


class Speller:
    """Corrects a word that ``is_word`` does not know to a ``common`` word one edit away.

    Earlier ``common`` words are preferred. Any other word stays as it was typed.
    """

    def __init__(self, common: Iterable[str], is_word: Callable[[str], bool]) -> None:
        self._common, self._is_word = list(dict.fromkeys(common)), is_word

    def mend(self, word: str) -> str:
        forms = (
            *map(word.removesuffix, ("s", "es", "er", "ed", "y")),
            *([word[:-1]] if word.endswith(("er", "ed")) else []),
        )
        if len(word) < 3 or not word.isalpha() or word in self._common:
            return word
        if self._is_word(word) or any(len(form) > 3 and self._is_word(form) for form in forms):
            return word
        near = process.extract(word, self._common, scorer=OSA.distance, score_cutoff=1, limit=None)
        # A wrong letter in a short word is too often another word, as "wok" is beside "won".
        slips = [
            (sorted(other) != sorted(word), index, other)
            for other, _, index in near
            if (other[0] == word[0] or sorted(other) == sorted(word))
            and (len(word) > 3 or len(other) > 3 or sorted(other) == sorted(word))
        ]
        return min(slips)[2] if slips else word
