"""Filling the grammar, to make sentences in which every word has its tag."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

import numpy as np

from spatio_perception.language.grammar import expand, pick
from spatio_perception.parsing.tags import FILLER, MORE, NAME_STARTS, split_words
from spatio_perception.training.parser.names import Names
from spatio_perception.training.parser.templates import RULES

Labelled = list[tuple[str, str]]  # words, each with its tag
_LONGEST = (12, 16, 20, 24, 32, 56)  # words. People's sentences are shorter than the grammar's.
_TYPO_SHARE = 0.1


class SentenceMaker:
    """``vocabulary`` is any English words. Strung together at random, they teach it to decline."""

    def __init__(self, rng: np.random.Generator, vocabulary: Sequence[str]) -> None:
        self._rng, names = rng, Names(rng)
        self._made: dict[str, Callable[[], str]] = {
            "bare": names.thing,
            "container": names.container,
            "support": names.support,
            "several": names.several,
            "junk_word": lambda: pick(rng, vocabulary),
            "junk": lambda: " ".join(pick(rng, vocabulary) for _ in range(rng.integers(2, 5))),
        }

    def sentence(self) -> Labelled:
        longest = pick(self._rng, _LONGEST)
        while not 0 < len(words := _labelled(self._fill("sentence"))) <= longest:
            pass
        if self._rng.random() < _TYPO_SHARE:
            at = int(self._rng.integers(len(words)))
            words[at] = self._mistyped(words[at][0]), words[at][1]
        return words

    def _fill(self, rule: str) -> str:
        if rule in self._made:
            return self._made[rule]()
        line = expand(self._rng, pick(self._rng, RULES[rule]))
        return re.sub(r"\{(\w+)\}", lambda match: self._fill(match[1]), line)

    def _mistyped(self, word: str) -> str:
        if len(word) < 3:
            return word
        at = int(self._rng.integers(1, len(word)))
        start, end = word[:at], word[at:]
        slips = (
            start + end[1:],
            start + start[-1] + end,
            start[:-1] + end[0] + start[-1] + end[1:],
        )
        return pick(self._rng, slips)


def _labelled(markup: str) -> Labelled:
    words: Labelled = []
    open_tags: list[str] = []
    for piece in re.split(r"(<\w+|>)", markup.replace(" '", "'")):
        if piece.startswith("<"):
            open_tags.append(piece[1:])
        elif piece == ">":
            open_tags.pop()
        else:
            tag = open_tags[0] if open_tags else FILLER
            for number, word in enumerate(split_words(piece)):
                words.append((word, MORE if number and tag in NAME_STARTS else tag))
    return words
