"""LoRA-MCL: several low-rank hypotheses on one frozen model, trained winner-takes-all.

After Letzelter et al., arXiv 2507.10419. Losses are (hypotheses, examples), each of a whole target.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional


def relaxed_weights(losses: Tensor, epsilon: float = 0.05) -> Tensor:
    """The losers share ``epsilon``. With none, it is plain winner-takes-all."""
    count = len(losses)
    if count == 1:
        return torch.ones_like(losses)
    wins = functional.one_hot(losses.argmin(0), count).movedim(-1, 0).to(losses.dtype)
    return wins * (1 - epsilon) + (1 - wins) * epsilon / (count - 1)


def annealed_weights(losses: Tensor, temperature: float) -> Tensor:
    return (-losses.detach() / temperature).softmax(0)


def annealed_temperature(
    step: int, start: float = 1.0, end: float = 0.01, decay: float = 0.999
) -> float:
    return end + (start - end) * decay**step


def train_hypotheses(
    parameters: Iterable[nn.Parameter],
    losses_of: Callable[[], Tensor],
    steps: int,
    rate: float,
    weigh: Callable[[Tensor, int], Tensor] = lambda losses, _: relaxed_weights(losses),
) -> Tensor:
    """``losses_of`` draws a batch. Returns each hypothesis's share of the last quarter's wins."""
    optimiser, winners = torch.optim.Adam(parameters, rate), []
    decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for step in range(steps):
        losses = losses_of()
        optimiser.zero_grad()
        (weigh(losses, step) * losses).sum(0).mean().backward()
        optimiser.step()
        decay.step()
        winners.append(losses.argmin(0))
    late = torch.cat(winners[3 * steps // 4 :])
    return torch.bincount(late, minlength=len(losses)) / len(late)
