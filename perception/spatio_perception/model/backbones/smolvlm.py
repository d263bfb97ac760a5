"""What is particular to the SmolVLM family."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from num2words import num2words
from torch import Tensor

from spatio_perception.io.visuals import Visuals
from spatio_perception.model.backbones.base import Backbone


class SmolVLM(Backbone):
    pixel_mean = pixel_std = (0.5, 0.5, 0.5)
    closing = "<end_of_utterance>\nAssistant:"
    answer_lead, next_turn = " ", "\nUser: "
    sampler, video_frames = "each-second", 64
    keeps_aspect = True

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.language_model = model.model.text_model
        self.encoder_layers = model.model.vision_model.encoder.layers
        self.encoder_width = model.config.vision_config.hidden_size
        self.patch_size = model.config.vision_config.patch_size
        self.native_size = model.config.vision_config.image_size
        self.end_token_id = tokenizer.convert_tokens_to_ids("<end_of_utterance>")
        self.merge = model.config.scale_factor
        self.image_token_id = model.config.image_token_id

    def vision_tokens(self, pixels: Tensor) -> Tensor:
        parts = self.model.model
        patches = parts.vision_model(pixel_values=pixels).last_hidden_state
        # The stock connector merges patches in this order too, but takes the grid to be square.
        columns = pixels.shape[-1] // self.patch_size // self.merge
        blocks = patches.unflatten(1, (-1, self.merge, columns, self.merge)).transpose(2, 3)
        return parts.connector.modality_projection(blocks.flatten(3).flatten(1, 2))

    def opening(self, tokens: Sequence[int], video: Visuals | None = None) -> tuple[str, str]:
        fence = "<fake_token_around_image>"
        groups = [f"{fence}<global-img>{'<image>' * count}{fence}" for count in tokens]
        if video is None or video.times is None:
            return f"<|im_start|>User:{''.join(groups)}", ""
        frames = "".join(
            f"\nFrame from {int(time // 60):02d}:{int(time % 60):02d}:{group}"
            for time, group in zip(video.times, groups, strict=True)
        )
        introduction = (
            f"You are provided the following series of {num2words(len(groups))} frames "
            f"from a {timedelta(seconds=int(video.duration))} [H:MM:SS] video.\n"
        )
        return f"<|im_start|>User: {introduction}{frames}", "\n\n"
