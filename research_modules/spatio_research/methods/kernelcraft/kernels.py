"""The model's hot operations, and other ways to compute them. Some are faster, and not exact enough."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

Function = Callable[[Tensor], Tensor]
_GELU_SLOPE, _GELU_CUBIC = 2 * math.sqrt(2 / math.pi), 0.044715


def linear(weight: Tensor, bias: Tensor) -> Function:
    return lambda x: functional.linear(x, weight, bias)


def linear_transposed(weight: Tensor, bias: Tensor) -> Function:
    columns = weight.T.contiguous()
    return lambda x: (x @ columns).add_(bias)


def linear_packed(weight: Tensor, bias: Tensor) -> Function:
    """With the weights laid out once as oneDNN wants them, and not at every call."""
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, 256)
    return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")


def linear_bfloat16(weight: Tensor, bias: Tensor) -> Function:
    halves = weight.bfloat16(), bias.bfloat16()
    return lambda x: functional.linear(x.bfloat16(), *halves).to(x.dtype)


def gelu() -> Function:
    return lambda x: functional.gelu(x, approximate="tanh")


def gelu_by_sigmoid() -> Function:
    def run(x: Tensor) -> Tensor:
        inner = (x * x).mul_(_GELU_SLOPE * _GELU_CUBIC).add_(_GELU_SLOPE)
        return inner.mul_(x).sigmoid_().mul_(x)

    return run


def gelu_by_erf() -> Function:
    return functional.gelu


def gelu_quick() -> Function:
    return lambda x: (1.702 * x).sigmoid_().mul_(x)


def rms_norm(gain: Tensor, epsilon: Tensor) -> Function:
    return lambda x: gain * (x * (x.square().mean(-1, keepdim=True) + epsilon).rsqrt())


def rms_norm_fused(gain: Tensor, epsilon: Tensor) -> Function:
    small = float(epsilon)
    return lambda x: functional.rms_norm(x, gain.shape, gain, small)


def rms_norm_by_length(gain: Tensor, epsilon: Tensor) -> Function:
    scaled, small = gain * len(gain) ** 0.5, epsilon * len(gain)
    return lambda x: x * (x.norm(dim=-1, keepdim=True).square() + small).rsqrt() * scaled


def rms_norm_unguarded(gain: Tensor, epsilon: Tensor) -> Function:
    scaled = gain * len(gain) ** 0.5
    return lambda x: x / x.norm(dim=-1, keepdim=True) * scaled


VARIANTS = {
    "linear": ("linear", "linear_transposed", "linear_packed", "linear_bfloat16"),
    "gelu": ("gelu", "gelu_by_sigmoid", "gelu_by_erf", "gelu_quick"),
    "rms_norm": ("rms_norm", "rms_norm_fused", "rms_norm_by_length", "rms_norm_unguarded"),
}
