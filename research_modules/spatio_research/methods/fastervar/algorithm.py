"""FasterVAR (arXiv 2512.16483): keep a pyramid's coarse stages, and approximate its fine ones.

The rank by energy is the paper's. Its random projection of tokens mixes positions, which a
convolution cannot use, so ``partial_stage`` is our own form.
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
