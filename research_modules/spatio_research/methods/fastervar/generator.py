"""A small generator that draws a digit scale by scale, for the test of FasterVAR's claim.

At each scale a transformer predicts, for every cell, a quantised correction to the picture so far.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

SIDES = (1, 2, 4, 6, 8, 12, 16)
EARLY = SIDES[:5]
CLASSES = 10  # the next number stands for no class
_WIDTH, _DEPTH, _LEVELS, _STEP = 32, 2, 15, 0.1
_GUIDANCE = 1.5

# From a block, its (N, M, d) input and its resized output at the scale before, to its output.
Shortcut = Callable[[nn.Module, Tensor, Tensor], Tensor]


def _resized(maps: Tensor, side: int) -> Tensor:
    return functional.interpolate(maps, side, mode="area" if side < maps.shape[-1] else "bilinear")


def _corrected(canvas: Tensor, levels: Tensor, side: int) -> Tensor:
    return canvas + _resized(_STEP * (levels.view(-1, 1, side, side) - _LEVELS // 2), SIDES[-1])


class Generator(nn.Module):
    """Its pictures are (N, 1, 16, 16), from 0 to 1."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.classes = (
            nn.Conv2d(1, _WIDTH, 3, padding=1),
            nn.Embedding(CLASSES + 1, _WIDTH),
        )
        self.places = nn.Parameter(torch.randn(1, _WIDTH, 8, 8))
        self.scales = nn.Embedding(len(SIDES), _WIDTH)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(_WIDTH, 2, 3 * _WIDTH, 0, batch_first=True, norm_first=True)
            for _ in range(_DEPTH)
        )
        self.output = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, _LEVELS))

    def tokens(self, canvas: Tensor, digits: Tensor, side: int) -> Tensor:
        """Return the (N, side * side, d) input of the first block."""
        cells = self.stem(6 * _resized(canvas, side) - 2) + _resized(self.places, side)
        told = self.classes(digits) + self.scales.weight[SIDES.index(side)]
        return cells.flatten(2).mT + told[:, None]

    def loss(self, pictures: Tensor, digits: Tensor, late: int) -> Tensor:
        """Return the loss of every scale's true levels. Only ``late`` pictures reach the late scales."""
        canvas, losses = torch.zeros_like(pictures), []
        digits = digits.where(torch.rand(len(digits)) > 0.2, CLASSES)
        for side in SIDES:
            if side not in EARLY:
                pictures, digits, canvas = pictures[:late], digits[:late], canvas[:late]
            missing = _resized(pictures - canvas, side).flatten(1)
            levels = (missing / _STEP + _LEVELS // 2).round().clamp(0, _LEVELS - 1).long()
            rows = self.tokens(canvas, digits, side)
            for block in self.blocks:
                rows = block(rows)
            losses.append(functional.cross_entropy(self.output(rows).mT, levels))
            # Some wrong levels teach it to mend its own mistakes.
            slips = torch.randint_like(levels, -1, 2) * (torch.rand(levels.shape) < 0.3)
            canvas = _corrected(canvas, levels + slips, side)
        return torch.stack(losses).mean()

    @torch.no_grad()
    def draw(self, digits: Tensor, shortcuts: Mapping[int, Shortcut | None]) -> Tensor:
        """Draw these (N,) digits. A side with a shortcut runs unguided, and one with None is skipped."""
        canvas, before = torch.zeros(len(digits), 1, SIDES[-1], SIDES[-1]), list[Tensor]()
        unnamed = torch.full_like(digits, CLASSES)
        for side in (side for side in SIDES if shortcuts.get(side, True)):
            shortcut, outputs = shortcuts.get(side), []
            told = [unnamed] if shortcut else [digits, unnamed]
            rows = torch.cat([self.tokens(canvas, own, side) for own in told])
            for depth, block in enumerate(self.blocks):
                if shortcut:
                    cached = _resized(before[depth], side).flatten(2).mT
                    rows = shortcut(block, rows, cached)
                else:
                    rows = block(rows)
                outputs.append(rows[-len(digits) :].mT.unflatten(2, (side, side)))
            logits, before = self.output(rows).split(len(digits)), outputs
            chances = torch.lerp(logits[-1], logits[0], _GUIDANCE).softmax(-1)
            canvas = _corrected(canvas, torch.multinomial(chances.flatten(0, 1), 1), side)
        return canvas.clamp(0, 1)


def train(pictures: Tensor, digits: Tensor, steps: int) -> Generator:
    """Return a generator that has learnt from (N, 1, 16, 16) pictures of these (N,) digits."""
    generator = Generator()
    optimiser = torch.optim.Adam(generator.parameters(), betas=(0.9, 0.95))
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 0.015, steps, pct_start=0.1, cycle_momentum=False
    )
    for _ in range(steps):
        batch = torch.randint(len(digits), (24,))
        optimiser.zero_grad()
        generator.loss(pictures[batch], digits[batch], late=3).backward()
        optimiser.step()
        rates.step()
    return generator.eval()
