"""Frozen linear layers whose weights are laid out once for oneDNN, and not again at every call.

The results are the same to the last bit. The gain is largest on few rows, as in a stream's updates.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from spatio_perception.model.speed import has_fast_bfloat16

_USUAL_ROWS = 256
_UNPACKED_CALLS = 4  # Packing would not pay for itself on a single picture.


class PackedLinear(nn.Module):
    """Stands in for a frozen ``nn.Linear``. It is packed once it has been used a few times."""

    def __init__(self, layer: nn.Linear, keeps_weight: bool) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self._packed: Tensor | None = None
        self._calls, self._keeps_weight = 0, keeps_weight

    def forward(self, rows: Tensor) -> Tensor:
        if self._calls < _UNPACKED_CALLS or rows.requires_grad:
            self._calls += 1
            return functional.linear(rows, self.weight, self.bias)
        if self._packed is None:
            with torch.inference_mode(False):
                self._packed = torch.ops.mkldnn._reorder_linear_weight(self.weight, _USUAL_ROWS)
                if not self._keeps_weight:
                    self.weight = nn.Parameter(self.weight.new_empty(0), requires_grad=False)
        rows = rows.to(self.weight.dtype)
        return torch.ops.mkldnn._linear_pointwise(rows, self._packed, self.bias, "none", [], "")


def pack(layers: nn.Module, keep_weights: bool = False) -> None:
    """Pack a frozen transformer's layers, if they are in bfloat16 on a CPU that has it.

    They cannot be moved to another device afterwards. Without ``keep_weights``, which doubles their
    memory, no gradient can pass through them either.
    """
    first = next(layers.parameters())
    if (
        first.device.type == "cpu"
        and first.dtype == torch.bfloat16
        and has_fast_bfloat16(first.device)
    ):
        for parent in list(layers.modules()):
            for name, child in parent.named_children():
                if type(child) is nn.Linear:
                    setattr(parent, name, PackedLinear(child, keep_weights))
