"""Multiple choice without letters, for ``spatio vsi run``."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from spatio_perception.model import hub
from torch.nn import functional

from spatio_research.methods.mcq_debias.algorithm import Matcher, check_options, dashed

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class SentenceEncoder:
    """Mean-pooled, and loaded only if an answer names no option."""

    def __init__(self, name: str = ENCODER) -> None:
        self._name = name

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        from transformers import AutoModel

        folder = hub.fetch(self._name)
        return hub.load_tokenizer(folder), hub.load_frozen(AutoModel, folder, torch.float32)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        tokenizer, model = self._parts
        ids = (torch.tensor([tokenizer.encode(text)[:256]]) for text in texts)
        return functional.normalize(
            torch.cat([model(own).last_hidden_state.mean(1) for own in ids])
        ).numpy()


class MatchedAndDashed:
    """With ``vote`` it asks once for each cyclic order of the options, which cancels position bias."""

    open_vocabulary = True

    def __init__(self, vote: bool = False, encoder: str = ENCODER) -> None:
        self._vote, self._embed = vote, SentenceEncoder(encoder)
        self._rules, self.note = Counter[str](), ""

    def prompts(self, question: str, options: Sequence[str]) -> list[str]:
        check_options(options)
        turns = range(len(options) if self._vote else 1)
        return [dashed(question, [*options[turn:], *options[:turn]]) for turn in turns]

    def choose(self, outputs: Sequence[str], options: Sequence[str]) -> int:
        # Seeded by the options, so that a resumed or a shared run makes the same guesses.
        match = Matcher(self._embed, np.random.default_rng(list("".join(options).encode())))
        votes = Counter(match(output, options) for output in outputs)
        self._rules += match.rules
        named, total = self._rules["exact"], self._rules.total()
        self.note = f"read {total} answers without letters, of which {named} named an option"
        return max(votes, key=lambda row: (votes[row], options[row]))
