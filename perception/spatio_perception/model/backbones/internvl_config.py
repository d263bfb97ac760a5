"""The ``config.json`` of InternVL's original format, which official SpatioLM checkpoints use.

A key that is not named here does not affect the computation, and is ignored. One whose value would
change it in a way that is not supported is refused by name.
"""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, model_validator

from spatio_perception.model.backbones.base import LayerShape

_OFFICIAL = "InternVL3RChatModel"


class _Vision(BaseModel):
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    image_size: PositiveInt
    patch_size: PositiveInt
    hidden_act: Literal["gelu"] = "gelu"
    layer_norm_eps: PositiveFloat = 1e-6
    norm_type: Literal["layer_norm", "rms_norm"] = "rms_norm"
    num_channels: Literal[3] = 3
    attention_bias: bool = Field(False, alias="qkv_bias")
    use_qk_norm: bool = Field(True, alias="qk_normalization")


class _Rope(BaseModel):
    # Dynamic scaling sets in only past the context length, and longer prompts are refused.
    rope_type: Literal["default", "dynamic"] = "default"
    type: Literal["default", "dynamic"] = "default"
    rope_theta: PositiveFloat | None = None


class _Language(BaseModel):
    architectures: tuple[
        Literal[
            "Qwen2ForCausalLM", "Qwen3ForCausalLM", "Qwen2ForV3RCausalLM", "Qwen3ForV3RCausalLM"
        ]
    ]
    vocab_size: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    num_key_value_heads: PositiveInt
    head_dim: PositiveInt | None = None
    hidden_act: Literal["silu"] = "silu"
    attention_bias: bool = False
    max_position_embeddings: PositiveInt = 32768
    rms_norm_eps: PositiveFloat = 1e-6
    rope_theta: PositiveFloat = 10_000.0
    rope_scaling: _Rope | None = None
    rope_parameters: _Rope | None = None
    partial_rotary_factor: float = Field(1.0, ge=1, le=1)
    use_sliding_window: Literal[False] | None = False
    layer_types: list[Literal["full_attention"]] | None = None
    tie_word_embeddings: bool = False
    vision3r_layer_ids: tuple[int, ...] = ()
    vision3r_intermediate_size: PositiveInt | None = None
    vision3r_num_attention_heads: PositiveInt | None = None
    vision3r_head_dim: PositiveInt | None = None


class OriginalConfig(BaseModel):
    architectures: tuple[Literal["InternVLChatModel", "InternVL3RChatModel"]]
    vision_config: _Vision
    llm_config: _Language
    downsample_ratio: float = Field(0.5, ge=0.5, le=0.5)
    force_image_size: PositiveInt | None = None
    select_layer: int = -1
    ps_version: Literal["v2"]
    template: Literal["internvl2_5"]
    use_backbone_lora: Literal[0] = 0
    use_llm_lora: Literal[0] = 0
    vision_condition_config: dict[str, Any] | None = None  # for ``ConditionEncoder`` to read
    dtype: str | None = None
    torch_dtype: str | None = None

    @property
    def is_official(self) -> bool:
        return self.architectures == (_OFFICIAL,)

    @model_validator(mode="after")
    def _fits_together(self) -> OriginalConfig:
        language, vision = self.llm_config, self.vision_config
        deepest = vision.num_hidden_layers if self.is_official else -1
        # An outside encoder leaves select_layer idle.
        is_too_deep = self.select_layer > deepest and self.vision_condition_config is None
        if is_too_deep or (not self.is_official and self.select_layer != -1):
            raise ValueError(f"select_layer {self.select_layer} is not supported")
        if self.force_image_size not in (None, vision.image_size):
            raise ValueError("a force_image_size other than the encoder's is not supported")
        if self.is_official:
            for key in type(language).model_fields:
                if key.startswith("vision3r") and not getattr(language, key):
                    raise ValueError(f"llm_config.{key} is missing")
            taps = list(language.vision3r_layer_ids)
            if taps != sorted(set(taps) & set(range(language.num_hidden_layers))):
                raise ValueError("vision3r_layer_ids must be layers of the model, in rising order")
        return self

    def side_shape(self) -> LayerShape:
        language = self.llm_config
        assert language.vision3r_num_attention_heads and language.vision3r_head_dim
        assert language.vision3r_intermediate_size
        return LayerShape(
            language.hidden_size,
            language.vision3r_num_attention_heads,
            language.num_key_value_heads,
            language.vision3r_head_dim,
            language.vision3r_intermediate_size,
        )

    def to_transformers(self) -> Any:
        from transformers import InternVLConfig

        language = self.llm_config
        text = language.model_dump(exclude_none=True)
        text = {
            key: text[key] for key in text if not key.startswith(("vision3r", "rope", "partial"))
        }
        theta = language.rope_parameters and language.rope_parameters.rope_theta
        text |= {
            "model_type": text.pop("architectures")[0][:5].lower(),
            "rope_parameters": {"rope_type": "default", "rope_theta": theta or language.rope_theta},
            "tie_word_embeddings": False,
        }
        return InternVLConfig(
            vision_config=self.vision_config.model_dump(),
            text_config=text,
            tie_word_embeddings=False,
            attn_implementation="sdpa",
        )
