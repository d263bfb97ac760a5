"""The operations that a model spends its time on, each at the shapes that it is verified on."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from functools import partial

import torch
from spatio_perception.model.open import OpenModel
from spatio_perception.model.spatiolm import SpatioLM
from torch import Tensor

from spatio_research.methods.kernelcraft import kernels
from spatio_research.methods.kernelcraft.algorithm import Shape, Task
from spatio_research.methods.kernelcraft.sites import operations_of

_AWKWARD = ((1, 8, 8), (7, 20, 3), (33, 100, 17))
_HEAD_WIDTH = 64
_BOX_ROWS, _CROP_ROWS, _WIDTH = 577, 100, 768  # OWL-ViT's tokens, a SigLIP crop's, and their width


def _inputs(name: str, like: Tensor, shape: Shape) -> list[Tensor]:
    """Rows of very different sizes, since kernels go wrong at the extremes."""
    rows, width, count = shape
    sizes = torch.logspace(-3, 0.3, rows)[:, None]
    if name == "attention":
        queries, keys, values = torch.randn(3, 1, rows, count, width).transpose(2, 3)
        # The largest queries attend to a few keys, as trained ones do.
        return [tensor.to(like) for tensor in (2 * sizes * queries, keys, values)]
    given = torch.randn(1, rows, width) * sizes
    weights = {
        "linear": lambda: [torch.randn(count, width) / width**0.5, torch.randn(count)],
        "rms_norm": lambda: [torch.randn(width), torch.tensor(1e-5)],
    }.get(name, list)()
    return [tensor.to(like) for tensor in (given, *weights)]


def task_for(name: str, like: Tensor, shapes: Sequence[Shape]) -> Task:
    """Return an operation's task in the type of ``like``, with three awkward shapes after these.

    A shape is the rows, their width, and a linear layer's outputs or an attention's heads.
    """
    plain = getattr(kernels, name)
    inputs, arity = partial(_inputs, name, like), 3 if name == "attention" else 1
    return Task(name, plain, plain, inputs, [*shapes, *_AWKWARD], inspect.getsource(plain), arity)


def tasks_of(model: SpatioLM) -> list[Task]:
    """Return a task for each of the model's hot operations, in its own precision."""
    backbone = model.backbone
    patches, width = (model.config.image_size // backbone.patch_size) ** 2, backbone.encoder_width
    shapes = {
        "linear": [(patches, width, 4 * width), (patches, 4 * width, width)],
        "gelu": [(patches, 4 * width, 0), (patches, width, 0)],
        "rms_norm": [(32, backbone.width, 0), (1, backbone.width, 0)],
    }
    if isinstance(model, OpenModel):
        heads = max(1, model.geometry_encoder.encoder_width // _HEAD_WIDTH)
        shapes["attention"] = [
            (model.config.geometry_patches + 1, _HEAD_WIDTH, heads),
            (_CROP_ROWS, _HEAD_WIDTH, _WIDTH // _HEAD_WIDTH),
        ]
        shapes["quick_gelu"] = [(_BOX_ROWS, 4 * _WIDTH, 0), (_CROP_ROWS, _WIDTH, 0)]
    like = torch.zeros(0, dtype=backbone.model.dtype, device=backbone.device)
    return [task_for(name, like, shapes[name]) for name in operations_of(model)]
