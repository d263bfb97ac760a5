"""A language model that is small enough to be trained in seconds, for the papers' own problems."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

IGNORED = -100  # a target that is not learnt
_HEADS, _LONGEST = 4, 64


class _Block(nn.Module):
    """Each head learns a bias for each distance between two positions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.o_proj = (
            nn.Linear(width, width) for _ in range(4)
        )
        self.by_distance = nn.Parameter(torch.zeros(_HEADS, _LONGEST))
        self.norm = nn.LayerNorm(width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, states: Tensor) -> Tensor:
        normed, places = self.norm(states), torch.arange(states.shape[1])
        queries, keys, values = (
            layer(normed).unflatten(2, (_HEADS, -1)).transpose(1, 2)
            for layer in (self.q_proj, self.k_proj, self.v_proj)
        )
        distances = places[:, None] - places
        bias = (8 * self.by_distance)[:, distances].masked_fill(distances < 0, -torch.inf)
        weights = (queries @ keys.mT / keys.shape[-1] ** 0.5 + bias).softmax(-1)
        states = states + self.o_proj((weights @ values).transpose(1, 2).flatten(2))
        return states + self.mlp(states)


class TinyLanguageModel(nn.Module):
    """A causal transformer of two layers."""

    def __init__(self, vocabulary: int, width: int = 32) -> None:
        super().__init__()
        self.embedding = nn.Linear(vocabulary, width, bias=False)
        nn.init.normal_(self.embedding.weight)
        self.blocks = nn.Sequential(_Block(width), _Block(width))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, vocabulary))

    def forward(self, words: Tensor) -> Tensor:
        """Map (B, L, vocabulary) weights of the words at each position to logits of that shape."""
        return self.head(self.blocks(self.embedding(words)))

    def learn(self, draw: Callable[[], tuple[Tensor, Tensor]], steps: int, rate: float) -> None:
        """Train it, and then freeze it. ``draw`` gives a batch's words and its (B, L) targets."""
        optimiser = torch.optim.AdamW(self.parameters(), rate, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.1)
        for _ in range(steps):
            words, targets = draw()
            loss = functional.cross_entropy(
                self(words).flatten(0, 1), targets.flatten(), ignore_index=IGNORED
            )
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            optimiser.step()
            schedule.step()
        self.requires_grad_(False)
