"""From the tagger's probabilities to runs of words with one tag."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spatio_perception.parsing.checks import overrule
from spatio_perception.parsing.errors import DeclinedError, fault
from spatio_perception.parsing.tags import FAULTS, FILLER, MORE, NAME_STARTS, TAGS

_FAULTY, _SURE = (
    0.4,
    0.5,
)  # the probabilities from which a word is at fault, and its tag is believed
_SURE_OF_FILLER = 0.6
_NAMES = [TAGS.index(tag) for tag in (*NAME_STARTS, MORE)]
_FAULTS = [TAGS.index(tag) for tag in FAULTS]
_LONGEST_SPAN = 8  # words
_UNSURE = "unsure"


@dataclass(frozen=True)
class Chunk:
    """A run of words with one tag.

    A name has the tag of its first word. Each filler word is a chunk of its own.
    """

    tag: str
    words: tuple[str, ...]

    @property
    def text(self) -> str:
        return join_words(self.words)

    @property
    def is_name(self) -> bool:
        return self.tag in NAME_STARTS


def join_words(words: Sequence[str]) -> str:
    return re.sub(r" ([,.;:!?])", r"\1", " ".join(words))


def chunks_of(words: Sequence[str], probabilities: np.ndarray) -> list[Chunk]:
    """Group words into chunks, given their (words, tags) probabilities.

    Raises ``DeclinedError`` for the first words that no plan can express.
    """
    tags: list[str] = []
    for word, row in zip(words, probabilities, strict=True):
        tags.append(_tag_of(word, row, bool(tags) and tags[-1] in (*NAME_STARTS, MORE)))
    tags = overrule(words, tags)
    _refuse_faults(words, tags)
    chunks: list[Chunk] = []
    for word, tag in zip(words, tags, strict=True):
        if chunks and (tag == MORE or tag == chunks[-1].tag not in (FILLER, *NAME_STARTS)):
            chunks[-1] = Chunk(chunks[-1].tag, (*chunks[-1].words, word))
        else:
            chunks.append(Chunk(tag, (word,)))
    return chunks


def _tag_of(word: str, row: np.ndarray, follows_name: bool) -> str:
    if word in ",.;:!?\"'()" and row.argmax() not in _FAULTS:
        return FILLER
    if row[_FAULTS].sum() > _FAULTY:
        return TAGS[_FAULTS[row[_FAULTS].argmax()]]
    if row[_NAMES].sum() > _SURE:
        goes_on = follows_name and row[_NAMES[-1]] > row[_NAMES[:-1]].sum()
        return MORE if goes_on else NAME_STARTS[row[_NAMES[:-1]].argmax()]
    tag = TAGS[row.argmax()]
    return tag if row.max() > (_SURE_OF_FILLER if tag == FILLER else _SURE) else _UNSURE


def _refuse_faults(words: Sequence[str], tags: Sequence[str]) -> None:
    pairs = list(zip(words, tags, strict=True))
    runs = itertools.groupby(pairs, lambda pair: pair[1] in (*FAULTS, _UNSURE))
    faulty = [list(run) for is_faulty, run in runs if is_faulty]
    faulty = [run for run in faulty if any(any(map(str.isalnum, word)) for word, _ in run)]
    if kinds := [tag for run in faulty for _, tag in run if tag in FAULTS]:
        # The tagger may put the fault on words that lie apart, as in "leave the cube alone".
        marked = [at for at, tag in enumerate(tags) if tag == kinds[0]]
        first = next(run for run in faulty if any(tag == kinds[0] for _, tag in run))
        is_near = marked[-1] - marked[0] >= len(first) and marked[-1] - marked[0] < _LONGEST_SPAN
        quoted = words[marked[0] : marked[-1] + 1] if is_near else [word for word, _ in first]
        raise fault(join_words(quoted).strip(",.;:!? "), kinds[0])
    if faulty:
        raise DeclinedError(join_words([word for word, _ in faulty[0]]), "is not understood here.")
    if not set(tags).isdisjoint((*FAULTS, _UNSURE)):
        raise DeclinedError(join_words(words), "is not understood.")
