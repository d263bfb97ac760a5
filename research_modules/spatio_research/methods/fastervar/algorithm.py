"""FasterVAR (arXiv 2512.16483): keep a pyramid's coarse stages, and approximate its fine ones.

The rank by energy and ``projected_stage`` are the paper's. That projection mixes positions, which a
convolution cannot use, so ``partial_stage`` is our own form.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

Block = Callable[[Tensor], Tensor]


class _Span(NamedTuple):
    """Along one side of a map: a tile, the window that is computed for it, and its place in that."""

    tile: slice
    window: slice
    inner: slice


def _spans(size: int, tile: int, radius: int) -> list[_Span]:
    """Windows at a border are moved inwards, so that all have one size and run as one batch."""
    length, spans = min(size, tile + 2 * radius), []
    for start in range(0, size, tile):
        first = min(max(0, start - radius), size - length)
        inner = slice(start - first, start - first + tile)
        spans.append(_Span(slice(start, start + tile), slice(first, first + length), inner))
    return spans


def energy_rank(tokens: Tensor, share: float = 0.96) -> int:
    """The fewest singular values of centred (M, d) tokens that hold this share of their energy."""
    energy = torch.linalg.svdvals(tokens - tokens.mean(0)).square()
    return min(len(energy), int((energy.cumsum(0) < share * energy.sum()).sum()) + 1)


def projected_stage(block: Block, tokens: Tensor, rank: int, cached: Tensor) -> Tensor:
    """Run a block on ``rank`` random mixtures of (N, M, d) tokens, and return (N, M, d) outputs.

    Its results go to tokens that are drawn by their energy. The others keep their ``cached`` rows,
    which are the block's outputs at the scale before, resized.
    """
    rank = min(rank, tokens.shape[1])
    mixtures = torch.randn(rank, tokens.shape[1]).to(tokens) / rank**0.5 @ tokens
    drawn = torch.multinomial(tokens.square().sum(2) + 1e-12, rank)
    return cached.scatter(1, drawn[..., None].expand_as(mixtures), block(mixtures))


def partial_stage(block: Block, features: Tensor, share: float, tile: int, radius: int) -> Tensor:
    """A residual branch on (N, C, h, w): exact in this share of the tiles, and zero in the others.

    Those with most energy are chosen. ``radius`` is how many pixels the branch sees each way.
    """
    result = torch.zeros_like(features)
    if not share:
        return result
    energies = functional.avg_pool2d(features.square().mean(1), tile, ceil_mode=True)
    rows, columns = (_spans(size, tile, radius) for size in features.shape[2:])
    tiles = list(itertools.product(rows, columns))
    for own, output, energy in zip(features, result, energies, strict=True):
        order = energy.flatten().topk(math.ceil(share * len(tiles))).indices.tolist()
        chosen = [tiles[index] for index in order]
        exact = block(torch.stack([own[:, down.window, across.window] for down, across in chosen]))
        for (down, across), window in zip(chosen, exact, strict=True):
            output[:, down.tile, across.tile] = window[:, down.inner, across.inner]
    return result


def calibrate(
    error_of: Callable[[Sequence[float]], float],
    options: Sequence[Sequence[float]],
    tolerance: float,
) -> list[float]:
    """From the finest stage to the coarsest, the least of its shares that keeps within the tolerance."""
    shares = [1.0] * len(options)
    for stage in reversed(range(len(options))):
        for share in sorted(options[stage]):
            if error_of([*shares[:stage], share, *shares[stage + 1 :]]) <= tolerance:
                shares[stage] = share
                break
    return shares
