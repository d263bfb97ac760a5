"""A frozen vision transformer, whose states can be read after any of its layers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from spatio_perception.io.images import stretch


def fit_grid(image: np.ndarray, cells: int) -> tuple[int, int]:
    """Return the rows and columns of a grid of about so many cells, in the picture's proportions."""
    aspect = float(np.clip(image.shape[1] / image.shape[0], 1 / 4, 4))
    short = max(1, int((cells / max(aspect, 1 / aspect)) ** 0.5 + 0.25))
    long = round(short * max(aspect, 1 / aspect))
    return (short, long) if aspect >= 1 else (long, short)


class VisionEncoder(ABC):
    model: Any
    encoder_layers: Sequence[nn.Module]
    encoder_width: int
    patch_size: int
    pixel_mean: tuple[float, float, float]
    pixel_std: tuple[float, float, float]

    @abstractmethod
    def vision_tokens(self, pixels: Tensor) -> Tensor:
        """(N, 3, H, W) pixels to its (N, tokens, width) output, which a language model may read."""

    def patch_rows(self, state: Tensor) -> Tensor:
        """An encoder state without any rows that are not patches."""
        return state

    @property
    def device(self) -> torch.device:
        return self.model.device

    def pixels(self, images: Sequence[np.ndarray], size: int | tuple[int, int]) -> Tensor:
        """uint8 RGB images to normalised (N, 3, H, W) pixels. ``size`` is H and W, or a square's side."""
        shape = (size, size) if isinstance(size, int) else size
        stretched = [stretch(image, *shape) for image in images]
        levels = torch.arange(256)[:, None] / 255
        table = (levels - torch.tensor(self.pixel_mean)) / torch.tensor(self.pixel_std)
        normalised = torch.from_numpy(
            np.stack([cv2.LUT(one, table[None].numpy()) for one in stretched])
        )
        return normalised.permute(0, 3, 1, 2).to(self.device, self.model.dtype)

    def encode(self, pixels: Tensor, depths: Sequence[int]) -> tuple[Tensor, Tensor]:
        """The vision tokens, and the (N, len(depths), patches, C) states after so many layers."""
        states: dict[int, Tensor] = {}
        with self.keeping_states(depths, states):
            tokens = self.vision_tokens(pixels)
        kept = [states[depth] for depth in depths]
        return tokens, torch.stack(kept, dim=1) if kept else tokens[:, :0]

    @contextmanager
    def keeping_states(self, depths: Sequence[int], states: dict[int, Tensor]) -> Iterator[None]:
        """Meanwhile the patches' states after so many encoder layers go into ``states``."""
        with ExitStack() as hooks:
            for depth in depths:

                def keep(_: nn.Module, __: Any, output: Tensor, depth: int = depth) -> None:
                    states[depth] = self.patch_rows(output)

                hooks.enter_context(self.encoder_layers[depth - 1].register_forward_hook(keep))
            yield
