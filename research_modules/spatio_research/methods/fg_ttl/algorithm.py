"""Future-gain guided test-time learning (FG-TTL), after the code of Bian et al.

It lowers the entropy at the few positions after which a sequence becomes most certain. Entropies
are in nats, and the one at position t is that of token t + 1.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import softmax
from torch import Tensor

SHARE = 0.2  # of the valid positions that are learnt from
_FLOOR = 1e-3
# From the (L,) entropies and the prompt's length, to the positions to learn from and their weights.
Selector = Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]


def entropy(logits: Tensor) -> Tensor:
    logs = logits.log_softmax(-1)
    return -(logs.exp() * logs).sum(-1)


def windows(entropies: np.ndarray) -> np.ndarray:
    """How far to look each way from each position: further where it is calm."""
    volatility = sliding_window_view(np.pad(entropies, (2, 3), "edge"), 6).std(1, ddof=1)
    return (1 / (volatility + 1e-6)).round().clip(2, 10).astype(int)


def future_gains(entropies: np.ndarray, prompt_length: int) -> dict[int, float]:
    """By valid position: the mean entropy before it, less the mean after it."""
    return {
        at: entropies[at - reach : at].mean() - entropies[at + 1 : at + reach + 1].mean()
        for at, reach in enumerate(windows(entropies))
        if at >= max(prompt_length, reach) and at + reach < len(entropies)
    }


def select(
    entropies: np.ndarray, prompt_length: int, temperature: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """The positions to learn from, and their weights. A short answer has none."""
    gains = future_gains(entropies, prompt_length)
    best = sorted(gains, key=lambda at: -gains[at])[: max(1, int(SHARE * len(gains)))]
    kept = np.array(sorted(at for at in best if entropies[at] > _FLOOR), int)
    return kept, softmax([gains[at] / temperature for at in kept]) if len(kept) else np.zeros(0)


def softened_entropy(logits: Tensor, alpha: float = 0.5) -> Tensor:
    """At a temperature that rises with the entropy, and that no gradient flows through."""
    return entropy(logits / (1 + alpha * entropy(logits).detach()[..., None]))


@torch.enable_grad()
def learn(
    parameters: Sequence[Tensor],
    sequences: Iterable[tuple[Tensor, int]],
    rate: float,
    selector: Selector = select,
) -> int:
    """Take a step for each sequence that has a position to learn from, and return how many.

    A sequence is its (L, vocabulary) logits and its prompt's length. Compute each only when it is
    asked for, so that it sees the steps before it.
    """
    optimiser, steps = torch.optim.AdamW(parameters, rate, weight_decay=0), 0
    for logits, prompt_length in sequences:
        entropies = entropy(logits.detach()).double().cpu().numpy()
        positions, weights = selector(entropies, prompt_length)
        if len(positions):
            loss = softened_entropy(logits[positions]) @ logits.new_tensor(weights)
            optimiser.zero_grad()
            loss.backward(inputs=parameters)
            optimiser.step()
            steps += 1
    return steps
