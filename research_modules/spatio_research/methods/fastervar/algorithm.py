"""FasterVAR (arXiv 2512.16483): keep a pyramid's coarse stages, and approximate its fine ones.

The first four functions are the paper's, for blocks of tokens. Its random projection mixes
positions, which a convolution cannot use, so ``partial_stage`` is our own form for those.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

Block = Callable[[Tensor], Tensor]


def energy_rank(tokens: Tensor, share: float = 0.96) -> int:
    """The fewest singular values of centred (M, d) tokens that hold this share of their energy."""
    energy = torch.linalg.svdvals(tokens - tokens.mean(0)).square()
    return min(len(energy), int((energy.cumsum(0) < share * energy.sum()).sum()) + 1)


def stored_rank(ratio: float, tokens: int) -> int:
    return min(tokens, math.floor(ratio * tokens) + 1)


def draw_rows(tokens: Tensor, count: int) -> Tensor:
    """Without replacement, in proportion to their squared norms."""
    return torch.multinomial(tokens.square().sum(1) + 1e-30, count)


def approximate_block(block: Block, tokens: Tensor, coarser: Tensor, rank: int) -> Tensor:
    """Runs the block on ``rank`` mixtures of a square's tokens. The rest is its last, coarser, output."""
    outputs = block(torch.randn(rank, len(tokens)).to(tokens) / rank**0.5 @ tokens)
    grid = coarser.T.unflatten(1, (math.isqrt(len(coarser)), -1))
    restored = functional.interpolate(grid[None], math.isqrt(len(tokens)), mode="area")
    return restored[0].flatten(1).T.index_copy(0, draw_rows(tokens, rank), outputs)


def partial_stage(block: Block, features: Tensor, share: float, tile: int, radius: int) -> Tensor:
    """A residual branch on (N, C, h, w): exact in this share of the tiles, and zero in the others.

    Those with most energy are chosen. ``radius`` is how many pixels the branch sees each way.
    """
    result = torch.zeros_like(features)
    if not share:
        return result
    energies = functional.avg_pool2d(features.square().mean(1), tile, ceil_mode=True)
    corners = list(itertools.product(*(range(0, size, tile) for size in features.shape[2:])))
    for own, output, energy in zip(features, result, energies, strict=True):
        for index in energy.flatten().topk(math.ceil(share * len(corners))).indices.tolist():
            y, x = corners[index]
            top, left = max(0, y - radius), max(0, x - radius)
            exact = block(own[None, :, top : y + tile + radius, left : x + tile + radius])[0]
            output[:, y : y + tile, x : x + tile] = exact[:, y - top :, x - left :][:, :tile, :tile]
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
