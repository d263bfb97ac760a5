"""The visual half of the grounding head: where things are, and what each looks like."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from spatio_perception.model.grids import Expand

# Small and large things have a map each, since a cube in a bowl shares the bowl's centre.
SLOTS = 2
LARGE_WIDTH = 0.06
# Sizes are predicted as the logarithm of their ratio to this share of the image's width.
TYPICAL_EXTENT = (0.05, 0.1)
_CANDIDATE = 0.15
_MAX_CANDIDATES = 400


@dataclass(frozen=True)
class InstanceMaps:
    """Per frame, slot and cell: (N, SLOTS, h, w, ...). A cell is half a patch wide."""

    presence: Tensor  # logit that a thing's centre is within about a cell
    offset: Tensor  # (2,) cells from here to that centre
    log_extent: Tensor  # (2,) its width and height, were they seen square on
    log_lift: Tensor  # log(1 + height of its underside above the table / its own height)
    heading: Tensor  # (2,) cosine and sine of 4 times its yaw from the line of sight
    kind: Tensor  # logits
    colour: Tensor  # logits


@dataclass(frozen=True)
class Instance:
    """One thing in an image, in units that need no calibration."""

    presence: float
    centre: np.ndarray  # (2,) x and y, from 0 to 1 across the image
    extent: np.ndarray  # (2,) width and height, in image widths
    lift: float  # of its underside, in its own heights
    heading: float  # radians from the line of sight, modulo a quarter turn
    kind: np.ndarray  # probabilities
    colour: np.ndarray  # probabilities


class InstanceHead(nn.Module):
    def __init__(self, state_width: int, skip_width: int, width: int, merge: int, kinds: int, colours: int) -> None:
        super().__init__()
        self._channels = [1, 2, 2, 1, 2, kinds, colours]
        self.from_states = Expand(4 * state_width, width // 4, merge)
        self.entry = nn.Conv2d(skip_width + width // 4, width, 3, padding=1)
        self.refine = nn.Sequential(
            nn.GroupNorm(1, width), nn.GELU(), nn.Conv2d(width, width, 3, padding=1), nn.GELU(), nn.Conv2d(width, width, 1)
        )
        self.cells = nn.Sequential(nn.GroupNorm(1, width), nn.GELU(), Expand(width, width * 3 // 4, 2), nn.GELU())
        self.output = nn.Conv2d(width * 3 // 4, SLOTS * sum(self._channels), 1)

    def forward(self, states: Sequence[Tensor], skip: Tensor) -> InstanceMaps:
        features = torch.cat([skip, self.from_states(torch.cat(list(states), dim=1))], dim=1)
        features = self.entry(features.contiguous(memory_format=torch.channels_last))
        raw = self.output(self.cells(features + self.refine(features)))
        raw = raw.unflatten(1, (SLOTS, -1)).permute(0, 1, 3, 4, 2)
        presence, offset, log_extent, log_lift, heading, kind, colour = raw.split(self._channels, dim=-1)
        rare = presence[..., 0] - 4  # nearly every cell is empty
        return InstanceMaps(rare, offset, 0.5 * log_extent, 0.5 * log_lift[..., 0], heading, kind, colour)


def decode_instances(maps: InstanceMaps, frame: int) -> list[Instance]:
    """Each cell votes for a centre, and cells whose votes agree are averaged into one instance."""
    instances = []
    side = maps.presence.shape[-1]
    for slot in range(SLOTS):
        values = {name: value[frame, slot].flatten(0, 1).cpu() for name, value in vars(maps).items()}
        presence = values["presence"].sigmoid()
        cells = presence.argsort(descending=True, stable=True)[:_MAX_CANDIDATES]
        cells = cells[presence[cells] > _CANDIDATE]
        while len(cells):
            offset = values["offset"][cells]
            votes = (torch.stack([cells % side, cells // side], dim=1) + 0.5 + offset) / side
            width = TYPICAL_EXTENT[slot] * values["log_extent"][cells[0], 0].exp()
            agree = (votes - votes[0]).norm(dim=1) <= (0.45 * width).clamp(min=0.5 / side)
            agree[0] = True
            # A cell sees best what is centred on it.
            weights = (presence[cells].log() - offset.square().sum(1) / (1 + 3 * slot))[agree].softmax(0)
            mean = {name: weights @ value[cells[agree]] for name, value in values.items()}
            instances.append(
                Instance(
                    presence=float(presence[cells[0]]),
                    centre=(weights @ votes[agree]).double().numpy(),
                    extent=TYPICAL_EXTENT[slot] * mean["log_extent"].exp().double().numpy(),
                    lift=max(0.0, float(mean["log_lift"].expm1())),
                    heading=float(torch.atan2(mean["heading"][1], mean["heading"][0])) / 4,
                    kind=mean["kind"].softmax(0).numpy(),
                    colour=mean["colour"].softmax(0).numpy(),
                )
            )
            cells = cells[~agree]
    return sorted(instances, key=lambda instance: -instance.presence)
