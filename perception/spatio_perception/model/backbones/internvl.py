"""What is particular to the InternVL family."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image
from torch import Tensor

from spatio_perception.io.visuals import Visuals
from spatio_perception.model.backbones.base import Backbone

# The internvl2_5 template's system message, which the weights were trained with.
SYSTEM_MESSAGE = "你是书生·万象，英文名是InternVL，是由上海人工智能实验室、清华大学及多家合作单位联合开发的多模态大语言模型。"  # noqa: E501, RUF001
MAX_TILES = 6


def tile_grid(width: int, height: int, side: int) -> tuple[int, int]:
    """Columns and rows: the shape nearest the image's, and the finest that it half fills."""
    sizes = range(1, MAX_TILES + 1)
    grids = [(tiles // rows, rows) for tiles in sizes for rows in sizes if tiles % rows == 0]
    misfits = [abs(width / height - columns / rows) for columns, rows in grids]
    nearest = [grid for grid, misfit in zip(grids, misfits, strict=True) if misfit == min(misfits)]
    filled = [grid for grid in nearest if width * height > grid[0] * grid[1] * side**2 / 2]
    return (filled or nearest[:1])[-1]


class InternVL(Backbone):
    pixel_mean, pixel_std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    closing = "<|im_end|>\n<|im_start|>assistant\n"
    answer_lead, next_turn = "", "\n<|im_start|>user\n"
    sampler, video_frames = "centres", 32

    def __init__(self, model: Any, tokenizer: Any, system_message: str | None = None) -> None:
        self.model, self.tokenizer = model, tokenizer
        self._system = f"<|im_start|>system\n{system_message}<|im_end|>\n" if system_message else ""
        self.language_model = model.model.language_model
        self.encoder_layers = model.model.vision_tower.encoder.layer
        vision = model.config.vision_config
        self.encoder_width = vision.hidden_size
        self.patch_size, self.native_size = vision.patch_size[0], vision.image_size[0]
        self.merge = round(1 / model.config.downsample_ratio)
        self.end_token_id = tokenizer.convert_tokens_to_ids("<|im_end|>")
        self.image_token_id = tokenizer.convert_tokens_to_ids("<IMG_CONTEXT>")

    def vision_tokens(self, pixels: Tensor) -> Tensor:
        parts = self.model.model
        patches = self.patch_rows(parts.vision_tower(pixel_values=pixels).last_hidden_state)
        return parts.multi_modal_projector(self.merged(patches))

    def patch_rows(self, state: Tensor) -> Tensor:
        return state[:, 1:]

    def merged(self, patches: Tensor) -> Tensor:
        """(N, patches, C) to (N, tokens, merge * merge * C)."""
        side = round(patches.shape[1] ** 0.5)
        grid = patches.unflatten(1, (side, side)).contiguous()
        return self.model.model.pixel_shuffle(grid, 1 / self.merge).flatten(1, 2)

    def tiles(self, image: np.ndarray) -> list[np.ndarray]:
        """Row by row, and then the whole image."""
        side = self.native_size
        columns, rows = tile_grid(image.shape[1], image.shape[0], side)
        if columns * rows == 1:
            return [image]
        size = columns * side, rows * side
        sheet = np.array(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))
        return [
            *(tile for row in np.vsplit(sheet, rows) for tile in np.hsplit(row, columns)),
            image,
        ]

    def opening(self, tokens: Sequence[int], video: Visuals | None = None) -> tuple[str, str]:
        groups = [f"<img>{'<IMG_CONTEXT>' * count}</img>" for count in tokens]
        frames = (f"Frame{number}: {group}" for number, group in enumerate(groups, 1))
        pictures = "\n".join(frames) if video else " ".join(groups)
        return f"{self._system}<|im_start|>user\n{pictures}", "\n"
