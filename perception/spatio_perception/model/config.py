"""The shape of a SpatioLM, stored beside its weights."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict


class ModelConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    backbone: str = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    image_size: int = 256
    # The heads' skips come from after so many encoder layers. The last is the condition too.
    encoder_depths: tuple[int, ...] = (2, 6)
    taps: tuple[int, ...] = (4, 5, 6, 7)  # zero-based language-model layers
    sv_width: int = 128
    sv_heads: int = 4
    skip_width: int = 160
    head_width: int = 128
    text_depth: int = 8  # language-model layers that text goes through
    kinds: tuple[str, ...] = ()
    colours: tuple[str, ...] = ()
    # Turned off only to measure what each part is worth.
    heads_read_sv: bool = True
    heads_read_skip: bool = True
    use_close_up: bool = True
