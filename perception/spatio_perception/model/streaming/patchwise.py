"""Running the vision encoder on some of a picture's patches, which attend to the rest as last seen."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from spatio_perception.model.backbones.encoder import VisionEncoder
from spatio_perception.model.speed import few_rows

_NAME = "spatio_patchwise"


@dataclass
class Context:
    """One layer's keys and values, each (pictures, heads, rows, width)."""

    keys: Tensor | None = None
    values: Tensor | None = None
    rows: Tensor | None = None  # those that the layer is given. None is all.

    def of_picture(self, index: int) -> Context:
        assert self.keys is not None and self.values is not None
        return Context(self.keys[index : index + 1], self.values[index : index + 1])


class _DeepEnoughError(Exception):
    """Ends the encoder's own loop over its layers."""


def _attend(
    module: Any, query: Tensor, keys: Tensor, values: Tensor, _: Tensor | None, **options: Any
) -> Any:
    context = module.config.context
    if context.rows is None:
        context.keys, context.values = keys, values
    else:
        context.keys[:, :, context.rows], context.values[:, :, context.rows] = keys, values
    return sdpa_attention_forward(module, query, context.keys, context.values, None, **options)


AttentionInterface.register(_NAME, _attend)


@contextmanager
def keeping(encoder: VisionEncoder, contexts: Sequence[Context]) -> Iterator[None]:
    """Meanwhile the encoder's first layers, one for each context, read and write these."""
    with ExitStack() as restore:
        for layer, context in zip(encoder.encoder_layers, contexts, strict=False):
            attention: Any = next(part for part in layer.children() if hasattr(part, "k_proj"))
            restore.callback(setattr, attention, "config", attention.config)
            attention.config = SimpleNamespace(_attn_implementation=_NAME, context=context)
        yield


def encode_patches(
    encoder: VisionEncoder,
    pixels: Tensor,
    patches: Tensor,
    contexts: Sequence[Context],
    depths: Sequence[int],
) -> Tensor:
    """(len(depths), len(patches), C) states of one picture's patches with these indices."""
    states: dict[int, Tensor] = {}
    count = pixels.shape[-2] * pixels.shape[-1] // encoder.patch_size**2

    def select(_: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        leading = inputs[0].shape[1] - count  # a class token, in some families
        rows = torch.cat([torch.arange(leading, device=patches.device), patches + leading])
        for context in contexts:
            context.rows = rows
        return inputs[0][:, rows], *inputs[1:]

    def stop(*_: object) -> None:
        raise _DeepEnoughError

    layers = encoder.encoder_layers
    with (
        keeping(encoder, contexts),
        layers[0].register_forward_pre_hook(select),
        encoder.keeping_states(depths, states),
        layers[max(depths) - 1].register_forward_hook(stop),
        few_rows(len(patches)),
        suppress(_DeepEnoughError),
    ):
        encoder.vision_tokens(pixels)
    return torch.cat([states[depth] for depth in depths])
