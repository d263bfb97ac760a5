"""Low-rank adapters beside frozen linear layers, which are never modified."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn


class LowRank(nn.Module):
    """Hypothesis k adds (alpha / rank) B_k A_k to each layer. B starts at zero."""

    def __init__(
        self, layers: Sequence[nn.Linear], hypotheses: int = 1, rank: int = 8, alpha: float = 8.0
    ) -> None:
        super().__init__()
        self._layers, self._scale, self.hypotheses = tuple(layers), alpha / rank, hypotheses
        self.down = nn.ParameterList(
            torch.randn(hypotheses, layer.in_features, rank) / layer.in_features**0.5
            for layer in layers
        )
        self.up = nn.ParameterList(
            torch.zeros(hypotheses, rank, layer.out_features) for layer in layers
        )
        self.to(layers[0].weight.device)

    @contextmanager
    def attached(self, only: int | None = None) -> Iterator[None]:
        """Meanwhile a batch is one copy after another, for each hypothesis, or is ``only`` one's."""
        chosen = slice(None) if only is None else slice(only, only + 1)

        def add(index: int, _: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
            down, up = self.down[index][chosen], self.up[index][chosen]
            copies = inputs[0].reshape(len(down), -1, down.shape[1]).float()
            return output + self._scale * (copies @ down @ up).view(output.shape).to(output.dtype)

        with ExitStack() as hooks:
            for index, layer in enumerate(self._layers):
                hooks.enter_context(layer.register_forward_hook(partial(add, index)))
            yield


def projections(blocks: Sequence[nn.Module], *names: str) -> list[nn.Linear]:
    """Such as "q_proj", in some of a language model's layers."""
    return [
        layer
        for block in blocks
        for name, layer in block.named_modules()
        if isinstance(layer, nn.Linear) and name.endswith(names)
    ]
