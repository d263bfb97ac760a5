"""The model's hot operations, and other ways to compute them. Some are faster, and not exact enough."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

Function = Callable[[Tensor], Tensor]
Attention = Callable[[Tensor, Tensor, Tensor], Tensor]  # of (N, heads, rows, width) tensors
_QUICK_SLOPE = 1.702
_CACHED = 2**19  # elements, of which a few arrays stay in a core's cache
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
    return lambda x: (_QUICK_SLOPE * x).sigmoid_().mul_(x)


def _by_table(function: Function) -> Function:
    """A 16-bit type has few enough values to look each one up, which changes no bit of the result."""

    @cache
    def table(dtype: torch.dtype, device: torch.device) -> Tensor:
        if dtype.itemsize != 2:
            raise TypeError(f"{dtype} has too many values for a table")
        return function(torch.arange(2**16, device=device).short().view(dtype))

    def run(x: Tensor) -> Tensor:
        values, result = table(x.dtype, x.device), x.new_empty(x.numel())
        codes = x.flatten().view(torch.uint16)
        for own, output in zip(codes.split(_CACHED), result.split(_CACHED), strict=True):
            torch.index_select(values, 0, own.int(), out=output)
        return result.view(x.shape)

    return run


def gelu_by_table() -> Function:
    return _by_table(gelu())


def quick_gelu() -> Function:
    return lambda x: x * (_QUICK_SLOPE * x).sigmoid()


def quick_gelu_by_silu() -> Function:
    return lambda x: functional.silu(_QUICK_SLOPE * x, inplace=True).mul_(1 / _QUICK_SLOPE)


def quick_gelu_by_table() -> Function:
    return _by_table(quick_gelu())


def attention() -> Attention:
    return lambda queries, keys, values: functional.scaled_dot_product_attention(
        queries, keys, values
    )


def attention_in_float32() -> Attention:
    return lambda queries, keys, values: functional.scaled_dot_product_attention(
        queries.float(), keys.float(), values.float()
    ).to(queries.dtype)


def _by_products(scores_in: torch.dtype | None) -> Attention:
    """Two matrix products, for as many heads at once as keep their scores in the cache."""

    def run(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        precision, scale = scores_in or queries.dtype, queries.shape[-1] ** -0.5
        heads = max(1, _CACHED // (queries.shape[-2] * keys.shape[-2]))
        groups = (own.flatten(0, 1).split(heads) for own in (queries, keys, values))
        heard = [
            (scale * asking.to(precision) @ asked.to(precision).mT).softmax(-1).to(said.dtype)
            @ said
            for asking, asked, said in zip(*groups, strict=True)
        ]
        return torch.cat(heard).unflatten(0, queries.shape[:2])

    return run


def attention_by_products() -> Attention:
    return _by_products(torch.float32)


def attention_by_rounded_products() -> Attention:
    return _by_products(None)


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
    "gelu": ("gelu", "gelu_by_sigmoid", "gelu_by_erf", "gelu_quick", "gelu_by_table"),
    "quick_gelu": ("quick_gelu", "gelu_quick", "quick_gelu_by_silu", "quick_gelu_by_table"),
    "attention": (
        "attention",
        "attention_in_float32",
        "attention_by_products",
        "attention_by_rounded_products",
    ),
    "rms_norm": ("rms_norm", "rms_norm_fused", "rms_norm_by_length", "rms_norm_unguarded"),
}
