"""The paper's mixture of two Markov chains, learnt by adapters on a frozen bigram model.

The loss is that of the hypotheses' mixture, which never sees which chain a sequence came from.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from spatio_perception.model.low_rank import LowRank
from torch import Tensor, nn

from spatio_research.methods.lora_mcl.algorithm import (
    annealed_temperature,
    annealed_weights,
    relaxed_weights,
    train_hypotheses,
)
from spatio_research.study.reproduction import Reproduction, Scores, Seed, over_problems

CLAIM = "Adapters trained winner-takes-all recover a mixture's modes, which one larger adapter averages."
_SWITCHING = torch.tensor([[0.2, 0.9], [0.8, 0.25]])  # each chain's chance of leaving each state
_LENGTH, _RANK, _STEPS, _PROBLEMS = 32, 2, 200, 5


def _sequences(count: int) -> Tensor:
    chances = _SWITCHING[torch.randint(2, [count])]
    states = [(torch.rand(count) < chances[:, 0] / chances.sum(1)).long()]
    for _ in range(_LENGTH - 1):
        states.append(states[-1] ^ (torch.rand(count) < chances[range(count), states[-1]]))
    return torch.stack(states, 1)


def _solve(_: np.random.Generator) -> Scores:
    training, test = _sequences(2000), _sequences(2000)
    layer = nn.Linear(2, 2).requires_grad_(False)

    def measured(hypotheses: int, weigh: Callable[[Tensor, int], Tensor]) -> list[float]:
        adapters = LowRank([layer], hypotheses, 2 * _RANK // hypotheses)

        def transitions() -> Tensor:
            """Return (hypotheses, from, to) log probabilities."""
            with adapters.attached():
                return layer(torch.eye(2).expand(hypotheses, -1, -1)).log_softmax(-1)

        def losses(own: Tensor) -> Tensor:
            return -transitions()[:, own[:, :-1], own[:, 1:]].mean(-1)

        def batch() -> Tensor:
            return losses(training[torch.randint(len(training), [128])])

        wins = train_hypotheses(adapters.parameters(), batch, _STEPS, 0.02, weigh)
        with torch.no_grad():
            mixture = (wins.log()[:, None] - (_LENGTH - 1) * losses(test)).logsumexp(0)
            learnt = transitions().exp()[:, [0, 1], [1, 0]]
        errors = (learnt[:, None] - _SWITCHING).abs().mean(-1).amin(0)
        return [-float(mixture.mean()) / (_LENGTH - 1), float(errors.mean())]

    def relaxed(losses: Tensor, _: int) -> Tensor:
        return relaxed_weights(losses)

    def annealed(losses: Tensor, step: int) -> Tensor:
        return annealed_weights(losses, annealed_temperature(step, decay=0.95))

    return {
        "ours": measured(2, relaxed),
        "one adapter of twice the rank": measured(1, relaxed),
        "ours, annealed": measured(2, annealed),
    }


def reproduce(seed: Seed = 0) -> Reproduction:
    measures = ("test loss a token", "nats", False), ("error in the chains' chances", "", False)
    return {"claim": CLAIM, "rows": over_problems(_solve, _PROBLEMS, seed, *measures)}
