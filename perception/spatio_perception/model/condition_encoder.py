"""The DINOv2 or DINOv3 inside an official checkpoint that has a ``vision_condition_config``.

Its last state is the SV module's condition, in place of a state of InternVL's own encoder.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from spatio_robot import SpatioError
from torch import Tensor, nn
from torch.nn import functional

# By class: how many rows come before the patches, and by how much the picture is enlarged so that
# the encoder has as many patches as InternVL's. The authors fix both, whatever the settings say.
_LAYOUTS = {"Dinov2Model": (1, 1.0), "DINOv3ViTModel": (5, 16 / 14)}


class ConditionEncoder(nn.Module):
    """It checks its settings at once, and can run after ``load``.

    It is shown tiles of ``side`` pixels, and must cut them into ``across`` by ``across`` patches.
    """

    def __init__(self, settings: Mapping[str, Any], side: int, across: int) -> None:
        import transformers

        super().__init__()
        names = settings.get("architectures")
        if names not in [[name] for name in _LAYOUTS]:
            raise SpatioError(
                f"vision_condition_config names the encoder {str(names)[:60]}. Spatio loads "
                f"{' and '.join(_LAYOUTS)}. transformers has no Depth Anything 3 (DA3Model), and "
                "Spatio runs no code that comes with a model."
            )
        self._class = getattr(transformers, names[0])
        self._leading_rows, self._zoom = _LAYOUTS[names[0]]
        try:
            self._config = self._class.config_class.from_dict(dict(settings))
        except Exception as error:  # its validators' errors share no base class
            reason = " ".join(str(error).split())[:200]
            raise SpatioError(f"vision_condition_config cannot be read: {reason}") from error
        if self._config.patch_size * across != int(side * self._zoom):
            raise SpatioError("vision_condition_config.patch_size does not fit vision_config's.")
        if 1 + getattr(self._config, "num_register_tokens", 0) != self._leading_rows:
            raise SpatioError(
                f"vision_condition_config.num_register_tokens must be {self._leading_rows - 1}."
            )
        self.width: int = self._config.hidden_size

    def load(self, tensors: dict[str, Tensor], dtype: torch.dtype) -> None:
        """Take its weights, or raise ``RuntimeError`` if they do not fit.

        transformers converts the names under which its older releases stored them.
        """
        from transformers.utils import logging

        logging.disable_progress_bar()
        self.model, report = self._class.from_pretrained(
            None,
            config=self._config,
            state_dict=tensors,
            dtype=dtype,
            attn_implementation="sdpa",
            output_loading_info=True,
        )
        for key, fault in (("missing_keys", "lacks"), ("unexpected_keys", "has no place for")):
            if names := sorted(report[key]):
                raise RuntimeError(f"condition_model {fault} {', '.join(names[:3])}.")

    def forward(self, pixels: Tensor) -> Tensor:
        """Return the (N, patches, width) last state for InternVL's (N, 3, side, side) pixels."""
        if self._zoom != 1:
            pixels = functional.interpolate(pixels, scale_factor=self._zoom, mode="bilinear")
        return self.model(pixels).last_hidden_state[:, self._leading_rows :]
