"""The spatio-vision (SV) module: a trainable side path beside the frozen language model.

For each tapped layer, with ``v`` the vision rows of its input and ``c`` the running state::

    c = global(frame(v + Zin c))        and        output[vision rows] += Zout c

``Zin`` and ``Zout`` start at zero, so an untrained module changes nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from spatio_perception.model.backbones.base import Backbone, LayerShape


class SVBlock(nn.Module):
    """One tap. Narrower than the language model, it first projects ``v`` down."""

    def __init__(self, backbone: Backbone, shape: LayerShape, as_published: bool) -> None:
        super().__init__()
        width, self._as_published = shape.width, as_published
        self.narrow: nn.Module = nn.Identity()
        if width != backbone.width:
            self.narrow = nn.Sequential(
                nn.RMSNorm(backbone.width), nn.Linear(backbone.width, width, bias=False)
            )
        self.in_zero_proj = nn.Linear(width, width, bias=False)
        self.out_zero_proj = nn.Linear(width, backbone.width, bias=False)
        nn.init.zeros_(self.in_zero_proj.weight)
        nn.init.zeros_(self.out_zero_proj.weight)
        self.frame_layer, self.rotary = backbone.side_layer(shape)
        self.global_layer, _ = backbone.side_layer(shape)

    def forward(self, vision_rows: Tensor, state: Tensor) -> Tensor:
        """Both are (B, F, tokens, width)."""
        return self.attend(self.narrow(vision_rows) + self.in_zero_proj(state))

    def attend(self, state: Tensor) -> Tensor:
        """Attend within frames, and then across them. Frames become a batch, and so need no mask."""
        # The published weights were trained on groups as long as the number of frames, whichever
        # frames their tokens lie in. Rotary positions are relative, so each group can start at 0.
        groups = state.reshape(-1, state.shape[1 if self._as_published else 2], state.shape[3])
        within_frames = self._attend(self.frame_layer, groups).view_as(state)
        return self._attend(self.global_layer, within_frames.flatten(1, 2)).view_as(state)

    def _attend(self, layer: nn.Module, rows: Tensor) -> Tensor:
        positions = torch.arange(rows.shape[1], device=rows.device)[None]
        return layer(rows, position_embeddings=self.rotary(rows, positions))


class SpatioVision(nn.Module):
    def __init__(
        self, backbone: Backbone, taps: Sequence[int], shape: LayerShape, as_published: bool = False
    ) -> None:
        super().__init__()
        self.taps = tuple(taps)
        self.blocks = nn.ModuleList(SVBlock(backbone, shape, as_published) for _ in taps)

    @contextmanager
    def attached(
        self, backbone: Backbone, condition: Tensor, is_vision: Tensor
    ) -> Iterator[list[Tensor]]:
        """Hook onto the language model for one prefill, and yield the list of the blocks' states.

        ``condition`` is (B, F, tokens, width); ``is_vision`` is (L,), true at the vision rows.
        Passes after the prefill, which decode from the cache, are left alone.
        """
        states: list[Tensor] = []

        def tap(block: SVBlock, _: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
            if len(states) == len(self.blocks):
                return output
            previous = states[-1] if states else condition
            vision_rows = inputs[0][:, is_vision].unflatten(1, previous.shape[1:3])
            states.append(block(vision_rows.to(previous.dtype), previous))
            output = output.clone()
            output[:, is_vision] += block.out_zero_proj(states[-1]).flatten(1, 2).to(output.dtype)
            return output

        with ExitStack() as hooks:
            for index, block in zip(self.taps, self.blocks, strict=True):
                layer = backbone.language_model.layers[index]
                hooks.enter_context(layer.register_forward_hook(partial(tap, block)))  # type: ignore[arg-type]
            yield states
