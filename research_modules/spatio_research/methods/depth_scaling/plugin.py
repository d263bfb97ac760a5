"""The language model without the layers that turn its states least."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from spatio_perception.model.spatiolm import SpatioLM
from spatio_robot import SpatioError
from torch import nn

from spatio_research.fits import Fit, Fitted

NAME = "depth_scaling"
SKIPPED = 4


def _install(language_model: Any, layers: nn.ModuleList) -> None:
    language_model.layers, language_model.config.num_hidden_layers = layers, len(layers)
    for index, layer in enumerate(layers):
        layer.self_attn.layer_idx = index  # type: ignore[union-attr]


@contextmanager
def without_layers(model: SpatioLM, skipped: Collection[int]) -> Iterator[None]:
    language_model = model.backbone.language_model
    whole = language_model.layers
    _install(
        language_model, nn.ModuleList(own for at, own in enumerate(whole) if at not in skipped)
    )
    try:
        yield
    finally:
        _install(language_model, whole)


class LayerSkipping(Fitted):
    """It never skips the last layer, or one that the heads, the reader or a module reads."""

    def __init__(
        self, skip: Annotated[int, Field(ge=1)] = SKIPPED, fit: Path | Fit | None = None
    ) -> None:
        self._skip = skip
        super().__init__(NAME, fit)

    def attach(self, model: SpatioLM, fingerprint: str) -> None:
        self.check(fingerprint)
        order = self.fit.notes["least_turning_first"]
        if self._skip > len(order):
            raise SpatioError(
                f"{NAME} can skip {len(order)} of this model's layers, not {self._skip}."
            )
        skipped = sorted(order[: self._skip])
        self.note = f"skipped {len(skipped)} of {len(model.backbone.language_model.layers)} layers"
        model.adaptations.enter_context(without_layers(model, skipped))
        model.alterations[NAME] = "/".join(map(str, skipped))
