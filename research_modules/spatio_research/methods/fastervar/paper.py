"""Speeding up the late scales of a small generator of scikit-learn's digits.

As in the paper's released setting, the first late scale runs unguided on projected tokens, and the
last is skipped. The paper's generators draw photographs from text, with billions of weights.
"""

from __future__ import annotations

import time
from collections.abc import Mapping

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.svm import SVC
from torch import Tensor, nn
from torch.nn import functional

from spatio_research.methods.fastervar.algorithm import energy_rank, projected_stage
from spatio_research.methods.fastervar.generator import (
    CLASSES,
    EARLY,
    SIDES,
    Generator,
    Shortcut,
    train,
)
from spatio_research.study.reproduction import Reproduction, Scores, Seed, over_problems, seeded

CLAIM = (
    "A next-scale generator's late scales can be projected or skipped, which saves much time and "
    "keeps what the pictures show. Its early scales cannot."
)
_STEPS, _EACH, _BATCHES = 600, 8, 8


def _projection(generator: Generator, side: int) -> Shortcut:
    """Return the paper's shortcut for one side, with each block's rank measured beforehand."""
    ranks: dict[nn.Module, int] = {}

    def measure(block: nn.Module, tokens: Tensor, _: Tensor) -> Tensor:
        share = np.mean([energy_rank(own) / min(own.shape) for own in tokens])
        ranks[block] = int(share * side**2) + 1
        return block(tokens)

    generator.draw(torch.arange(CLASSES), {side: measure})
    return lambda block, tokens, cached: projected_stage(block, tokens, ranks[block], cached)


def reproduce(seed: Seed = 0) -> Reproduction:
    """One generator is trained. Each batch of its pictures is one sample."""
    seeded(seed, _BATCHES)
    small, digits = load_digits(return_X_y=True)
    smooth = functional.interpolate(
        torch.tensor(small / 16).float().view(-1, 1, 8, 8), SIDES[-1], mode="bicubic"
    )
    pictures = (8 * (smooth - 0.45)).sigmoid()  # sharp edges give the late scales work to do
    generator = train(pictures, torch.tensor(digits), _STEPS)
    real, asked = pictures.flatten(1), torch.arange(CLASSES).repeat(_EACH)
    judge = SVC().fit(real.numpy(), digits)
    (projected, skipped), early = SIDES[len(EARLY) :], EARLY[2]
    ways: dict[str, Mapping[int, Shortcut | None]] = {
        "ours": {projected: _projection(generator, projected), skipped: None},
        "every scale in full": {},
        "both late scales skipped": {projected: None, skipped: None},
        "the same on early scales": {early: _projection(generator, early), EARLY[3]: None},
    }

    def solve(_: np.random.Generator) -> Scores:
        scores = {}
        for name, shortcuts in ways.items():
            started = time.process_time()
            drawn = generator.draw(asked, shortcuts).flatten(1)
            scores[name] = [
                1000 * (time.process_time() - started) / len(asked),
                judge.score(drawn.numpy(), asked.numpy()),
                float(torch.cdist(drawn, real).amin(1).mean()) / SIDES[-1],
            ]
        return scores

    measures = (
        ("processor time a picture", "ms", False),
        ("digits recognised", "%", True),
        ("distance to the nearest real digit", "RMS", False),
    )
    return {"claim": CLAIM, "rows": over_problems(solve, _BATCHES, seed, *measures)}
