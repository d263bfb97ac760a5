"""What is particular to the SmolVLM family."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from spatio_perception.model import hub
from spatio_perception.model.backbone import Backbone


class SmolVLM(Backbone):
    pixel_mean = pixel_std = (0.5, 0.5, 0.5)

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

    @classmethod
    def load(cls, name: str, device: torch.device, dtype: torch.dtype) -> SmolVLM:
        folder = hub.fetch(name)
        from transformers import PreTrainedTokenizerFast, SmolVLMForConditionalGeneration

        model = hub.load_frozen(SmolVLMForConditionalGeneration, folder, dtype)
        return cls(model.to(device), PreTrainedTokenizerFast.from_pretrained(folder))

    def vision_tokens(self, pixels: Tensor) -> Tensor:
        parts = self.model.model
        return parts.connector(parts.vision_model(pixel_values=pixels).last_hidden_state)

    def prompt(self, frames: int, tokens_per_frame: int, text: str) -> str:
        fence = "<fake_token_around_image>"
        frame = f"{fence}<global-img>{'<image>' * tokens_per_frame}{fence}"
        return f"<|im_start|>User:{frame * frames}{text}<end_of_utterance>\nAssistant:"
