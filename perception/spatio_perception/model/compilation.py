"""``torch.compile`` for the vision encoder, kept only where it is measured to be right and faster."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from spatio_perception.model.spatiolm import SpatioLM

_WORTHWHILE = 1.1
_TOLERANCE = 0.02  # of the output's size, which bfloat16's rounding stays within


def _seconds(function: Callable[[Tensor], Tensor], rows: Tensor) -> float:
    times = []
    for _ in range(20):
        started = time.perf_counter()
        function(rows)[0, 0, 0].item()  # which waits for a GPU
        times.append(time.perf_counter() - started)
    return min(times)


def compile_on_gpu(model: SpatioLM) -> None:
    """For a process that will make many passes. ``TORCHDYNAMO_DISABLE=1`` turns it off."""
    if model.backbone.device.type == "cuda":
        compile_if_faster(model)


@torch.no_grad()
def compile_if_faster(model: SpatioLM) -> bool:
    """The layers' MLPs alone, since their attention is fused already and the layers carry hooks."""
    backbone = model.backbone
    layers: Any = backbone.encoder_layers
    patches = (model.config.image_size // backbone.patch_size) ** 2
    rows = torch.randn(1, patches, backbone.encoder_width).to(backbone.device, backbone.model.dtype)
    plain = layers[0].mlp.forward
    try:
        compiled = torch.compile(plain, dynamic=True)
        error = (compiled(rows) - plain(rows)).norm() / plain(rows).norm()
    except Exception as problem:  # a missing compiler surfaces as any of a dozen classes
        warnings.warn(f"The encoder runs uncompiled: {problem!r:.200}", stacklevel=2)
        return False
    if not error < _TOLERANCE or _seconds(plain, rows) < _WORTHWHILE * _seconds(compiled, rows):
        return False
    for layer in layers:
        layer.mlp.forward = torch.compile(layer.mlp.forward, dynamic=True)
    return True
