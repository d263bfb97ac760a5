"""The visual half of the grounding head: where things are, and what each looks like."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from spatio_perception.language.reading import Phrase
from spatio_perception.model.heads.grids import Expand

# Small and large things have a map each, since a cube in a bowl shares the bowl's centre.
SLOTS = 2
# Sizes are predicted as the logarithm of their ratio to this share of the image's width.
TYPICAL_EXTENT = (0.05, 0.1)
_CANDIDATE = 0.05
_MAX_CANDIDATES = 400


def attribute_channels(kinds: int, colours: int) -> list[int]:
    return [1, 2, 2, 1, 2, kinds, colours]


@dataclass(frozen=True)
class Attributes:
    """What a head says of the thing at each of some places. The leading axes are the places."""

    presence: Tensor  # logit that a thing is centred about here
    offset: Tensor  # (2,) from here to its centre
    log_extent: Tensor  # (2,) its width and height, were they seen square on
    log_lift: Tensor  # log(1 + height of its underside above the table / its own height)
    heading: Tensor  # (2,) cosine and sine of 4 times its yaw from the line of sight
    kind: Tensor  # logits
    colour: Tensor  # logits

    @classmethod
    def split(cls, raw: Tensor, channels: list[int], presence_bias: float = 0.0) -> Attributes:
        presence, offset, log_extent, log_lift, heading, kind, colour = raw.split(channels, dim=-1)
        return cls(
            presence[..., 0] + presence_bias,
            offset,
            0.5 * log_extent,
            log_lift[..., 0],
            heading,
            kind,
            colour,
        )

    def at(self, places: Tensor) -> Attributes:
        return Attributes(**{name: value[places] for name, value in vars(self).items()})


@dataclass(frozen=True)
class Instance:
    """One thing in an image, in units that need no calibration."""

    presence: float
    slot: int
    centre: np.ndarray  # (2,) x and y, from 0 to 1 across the image
    extent: np.ndarray  # (2,) width and height, in image widths
    lift: float  # of its underside, in its own heights
    heading: float  # radians from the line of sight, modulo a quarter turn
    kind: np.ndarray  # probabilities
    colour: np.ndarray  # probabilities
    features: np.ndarray | None = None  # the close-up's last hidden layer
    dissent: float = 0.0  # how far the close-up moved its centre, in its own widths

    def fit(self, phrase: Phrase) -> float:
        """The probability that it is there and is such a thing, wherever it is."""
        kind = phrase.kind[:-2] @ self.kind + phrase.kind[-2]
        colour = phrase.colour[:-2] @ self.colour + phrase.colour[-2]
        return float(self.presence * kind * colour)


class InstanceHead(nn.Module):
    def __init__(
        self, state_width: int, skip_width: int, width: int, merge: int, kinds: int, colours: int
    ) -> None:
        super().__init__()
        self._channels = attribute_channels(kinds, colours)
        self.from_states = Expand(4 * state_width, width // 4, merge)
        self.entry = nn.Conv2d(skip_width + width // 4, width, 3, padding=1)
        self.refine = nn.Sequential(
            nn.GroupNorm(1, width),
            nn.GELU(),
            nn.Conv2d(width, width, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(width, width, 1),
        )
        self.norm = nn.Sequential(nn.GroupNorm(1, width), nn.GELU())
        self.cells = nn.Sequential(Expand(width, width * 3 // 4, 2), nn.GELU())
        self.output = nn.Conv2d(width * 3 // 4, SLOTS * sum(self._channels), 1)

    def forward(self, states: Sequence[Tensor], skip: Tensor) -> tuple[Attributes, Tensor]:
        """(N, SLOTS, h, w) places, half a patch apart and with offsets in that unit; and features."""
        features = torch.cat([skip, self.from_states(torch.cat(list(states), dim=1))], dim=1)
        features = self.entry(features.contiguous(memory_format=torch.channels_last))
        features = self.norm(features + self.refine(features))
        raw = self.output(self.cells(features)).unflatten(1, (SLOTS, -1)).permute(0, 1, 3, 4, 2)
        return Attributes.split(
            raw, self._channels, presence_bias=-4
        ), features  # most cells are empty


def to_instance(
    values: Mapping[str, Tensor], centre: np.ndarray, unit_extent: float, slot: int
) -> Instance:
    """From one place's ``Attributes``, by name."""
    cosine, sine = values["heading"]
    return Instance(
        presence=float(values["presence"].sigmoid()),
        slot=slot,
        centre=centre,
        extent=unit_extent * values["log_extent"].exp().double().numpy(),
        lift=max(0.0, float(values["log_lift"].expm1())),
        heading=float(torch.atan2(sine, cosine)) / 4,
        kind=values["kind"].softmax(0).numpy(),
        colour=values["colour"].softmax(0).numpy(),
    )


def decode_instances(maps: Attributes, frame: int) -> list[Instance]:
    """Each cell votes for a centre, and cells whose votes agree are averaged into one instance."""
    instances = []
    side = maps.presence.shape[-1]
    for slot in range(SLOTS):
        values = {
            name: value[frame, slot].flatten(0, 1).cpu() for name, value in vars(maps).items()
        }
        presence = values["presence"].sigmoid()
        cells = presence.argsort(descending=True, stable=True)[:_MAX_CANDIDATES]
        cells = cells[presence[cells] > _CANDIDATE]
        while len(cells):
            offset = values["offset"][cells]
            votes = (torch.stack([cells % side, cells // side], dim=1) + 0.5 + offset) / side
            width = TYPICAL_EXTENT[slot] * values["log_extent"][cells[0], 0].exp()
            agree = (votes - votes[0]).norm(dim=1) <= (0.3 * width).clamp(min=0.4 / side)
            agree[0] = True
            # A cell sees best what is centred on it.
            weights = (presence[cells].log() - offset.square().sum(1) / (1 + 3 * slot))[
                agree
            ].softmax(0)
            mean = {name: weights @ value[cells[agree]] for name, value in values.items()}
            mean["presence"] = values["presence"][cells[0]]
            instances.append(
                to_instance(
                    mean, (weights @ votes[agree]).double().numpy(), TYPICAL_EXTENT[slot], slot
                )
            )
            cells = cells[~agree]
    return sorted(instances, key=lambda instance: -instance.presence)
