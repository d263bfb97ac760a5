"""A one-layer gated model that classifies in context, and learns to ignore outliers there.

After Li et al., arXiv 2510.00399. A prompt is (B, l, d) inputs, their (B, l) labels of +1 or -1,
and a (B, d) query.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


class Prompts(NamedTuple):
    inputs: Tensor
    labels: Tensor
    query: Tensor


def gate_weights(logits: Tensor) -> Tensor:
    """G_i = g_i times the product of (1 - g_j) over the later j, for g the sigmoid of the logits."""
    kept = functional.logsigmoid(-logits)
    later = functional.pad(kept[..., 1:].flip(-1).cumsum(-1).flip(-1), (0, 1))
    return (functional.logsigmoid(logits) + later).exp()


class GatedPredictor(nn.Module):
    """Without its gate, it is linear attention."""

    def __init__(self, width: int, gated: bool = True) -> None:
        super().__init__()
        start = torch.diag(torch.tensor([0.2] * width + [0.0]))
        self.keys, self.queries = nn.Parameter(start.clone()), nn.Parameter(start.clone())
        self.gate, self.gated = nn.Parameter(torch.randn(width + 1) / (width + 1) ** 0.5), gated

    def _tokens(self, prompts: Prompts) -> Tensor:
        context = torch.cat([prompts.inputs, prompts.labels[..., None]], dim=-1)
        return torch.cat([context, functional.pad(prompts.query, (0, 1))[:, None]], dim=1)

    def forward(self, prompts: Prompts) -> Tensor:
        """(B,) F, whose sign is the prediction. Zero abstains."""
        tokens = self._tokens(prompts)
        weights = gate_weights(tokens @ self.gate) if self.gated else 1
        likeness = (tokens @ (tokens[:, -1] @ self.queries.T @ self.keys)[..., None])[..., 0]
        return (weights * tokens[..., -1] * likeness).sum(1)


def train_predictor(
    model: GatedPredictor,
    draw: Callable[[], tuple[Prompts, Tensor]],
    steps: int,
    rate: float = 0.05,
) -> None:
    """SGD on the hinge loss. ``draw`` gives a batch of prompts and their queries' labels."""
    optimiser = torch.optim.SGD(model.parameters(), rate)
    for _ in range(steps):
        prompts, truth = draw()
        optimiser.zero_grad()
        (1 - truth * model(prompts)).relu().mean().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimiser.step()
