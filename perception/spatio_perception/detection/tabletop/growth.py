"""A model with a larger vocabulary, which keeps everything that the old one had learnt."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import asdict
from itertools import product

import torch

from spatio_perception.detection.tabletop.instances import SLOTS, attribute_channels
from spatio_perception.detection.tabletop.model import TabletopModel
from spatio_perception.language.meaning import OPEN_FACETS
from spatio_perception.language.vocabulary import Vocabulary
from spatio_perception.model.config import ModelConfig

_UNLIKELY = -6.0  # a new word's logit, until it is trained


def _channels(config: ModelConfig) -> dict[str, list[Hashable]]:
    """For each layer that depends on the vocabulary, what its channels stand for."""
    kinds, colours = (
        [(facet, word) for word in getattr(config, facet)] for facet in ("kinds", "colours")
    )
    attributes: list[Hashable] = [*range(sum(attribute_channels(0, 0))), *kinds, *colours]
    return {
        "heads.instances.output": [*product(range(SLOTS), attributes)],
        "close_up.output.4": attributes,
        "reader.facets.2": [
            *kinds,
            *product("k", OPEN_FACETS),
            *colours,
            *product("c", OPEN_FACETS),
        ],
    }


@torch.no_grad()
def grow(model: TabletopModel, vocabulary: Vocabulary) -> TabletopModel:
    config = model.config.model_copy(update=asdict(model.config.vocabulary | vocabulary))
    grown, weights = TabletopModel(model.backbone, config), model.state_dict()
    old, new = _channels(model.config), _channels(config)
    for name, tensor in grown.state_dict().items():
        layer, _, part = name.rpartition(".")
        if layer not in old:
            tensor.copy_(weights[name])
            continue
        places = torch.tensor(
            [new[layer].index(channel) for channel in old[layer]], device=tensor.device
        )
        tensor.fill_(_UNLIKELY if part == "bias" else 0)
        tensor.index_copy_(0, places, weights[name])
    return grown.eval()
