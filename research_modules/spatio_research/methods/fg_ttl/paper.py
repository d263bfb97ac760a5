"""A tiny transformer adds up digits step by step, and then meets digits that are spelt another way.

It writes "digit = total ;" for each digit, modulo 5, and its answer is the last total. Each problem is
another spelling, in which every digit of the prompt is blended with the other digits. Each way to
choose tokens gets its own learning rate, the best of three on problems that are not scored.
"""

from __future__ import annotations

from functools import partial

import numpy as np
import torch
from spatio_perception.model.low_rank import LowRank, projections
from torch import Tensor

from spatio_research.methods.fg_ttl.algorithm import Selector, learn
from spatio_research.methods.fg_ttl.baselines import SELECTORS
from spatio_research.study.reproduction import Reproduction, Seed, over_problems, seeded
from spatio_research.study.tiny_language import IGNORED, TinyLanguageModel

CLAIM = (
    "Lowering the entropy only at tokens that make the rest more certain adapts a model better "
    "than lowering it at every token."
)
_BASE, _DIGITS = 5, 6
_EQUALS, _NEXT, _START = _BASE, _BASE + 1, _BASE + 2
_WORDS = torch.eye(_BASE + 3)
_STEPS, _BATCH, _PROMPTS, _PROBLEMS, _TUNING = 1200, 8, 64, 10, 3
_BLEND = 0.3  # the standard deviation of another digit's weight
_RATES = (3e-4, 1e-3, 3e-3)
_METHODS = ("ours", "all tokens", "no adaptation", "a random fifth")


def _worked(digits: np.ndarray) -> Tensor:
    """Return the (B, L) ids of the prompts with these (B, digits), each with its right answer."""
    equals, ends = (np.full_like(digits, word) for word in (_EQUALS, _NEXT))
    steps = np.stack([digits, equals, digits.cumsum(1) % _BASE, ends], axis=2)
    starts = np.full((len(digits), 1), _START)
    return torch.tensor(np.hstack([digits, starts, steps.reshape(len(digits), -1)]))


def _trained(rng: np.random.Generator) -> TinyLanguageModel:
    def draw() -> tuple[Tensor, Tensor]:
        ids = _worked(rng.integers(_BASE, size=(32, _DIGITS)))
        targets = ids[:, 1:].clone()
        targets[:, :_DIGITS] = IGNORED
        return _WORDS[ids[:, :-1]], targets

    model = TinyLanguageModel(len(_WORDS))
    model.learn(draw, _STEPS, 1e-2)
    return model


def _problem(rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Return a stream of right sequences, and their prompts' words in a new spelling."""
    spelling = _WORDS.clone()
    spelling[:_BASE, :_BASE] += torch.tensor(rng.normal(0, _BLEND, (_BASE, _BASE)))
    ids = _worked(rng.integers(_BASE, size=(_PROMPTS, _DIGITS)))
    return ids, spelling[ids[:, : _DIGITS + 1]]


def _accuracy(
    model: TinyLanguageModel, problem: tuple[Tensor, Tensor], selector: Selector, rate: float
) -> float:
    """Return the share of right answers. Each is scored before it is learnt from."""
    torch.manual_seed(0)
    adapter, right = LowRank(projections([model], "q_proj", "v_proj"), alpha=16), 0
    with adapter.attached():
        for ids, words in zip(*(part.split(_BATCH) for part in problem), strict=True):
            with torch.no_grad():
                while words.shape[1] < ids.shape[1]:
                    words = torch.cat([words, _WORDS[model(words)[:, -1:].argmax(-1)]], dim=1)
            right += int((words[:, -2].argmax(-1) == ids[:, -2]).sum())
            sequences = ((model(own[None])[0], _DIGITS + 1) for own in words)
            learn(list(adapter.parameters()), sequences, rate, selector)
    return right / _PROMPTS


def reproduce(seed: Seed = 0) -> Reproduction:
    rng = seeded(seed, _PROBLEMS)
    accuracy = partial(_accuracy, _trained(rng))
    tuning = [_problem(rng) for _ in range(_TUNING)]

    def best_rate(name: str) -> float:
        if name == "no adaptation":
            return 0.0
        return max(
            _RATES, key=lambda rate: sum(accuracy(own, SELECTORS[name], rate) for own in tuning)
        )

    rates = {name: best_rate(name) for name in _METHODS}

    def solve(rng: np.random.Generator) -> dict[str, list[float]]:
        problem = _problem(rng)
        return {name: [accuracy(problem, SELECTORS[name], rate)] for name, rate in rates.items()}

    measure = "right answers", "%", True
    return {"claim": CLAIM, "rows": over_problems(solve, _PROBLEMS, seed, measure)}
