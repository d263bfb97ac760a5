"""Where a model does its hot operations, and how other kernels take their place.

An adapter is handed SpatioLM alone, while SigLIP and OWL-ViT take most of a look. So an operation
without weights is replaced by its layer's class, in the whole process, for the tensors that it was
verified on. An operation with weights is replaced in the model's own layers.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from spatio_perception.model.open import OpenModel
from spatio_perception.model.spatiolm import SpatioLM
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from transformers.activations import ACT2CLS
from transformers.models.owlvit.modeling_owlvit import OwlViTAttention
from transformers.models.siglip.modeling_siglip import SiglipAttention

from spatio_research.common.replacing import Forward, replaced, replaced_everywhere
from spatio_research.methods.kernelcraft.algorithm import Candidate

Covers = Callable[[Tensor], bool]  # whether a kernel was verified for a tensor like this


def _encoder_parts(model: SpatioLM) -> list[nn.Module]:
    layers = (layer for encoder, _ in model.encoders for layer in encoder.encoder_layers)
    return [part for layer in layers for part in layer.modules()]


def _layers(model: SpatioLM) -> dict[str, list[tuple[nn.Module, tuple[Tensor, ...]]]]:
    """For each operation with weights, the layers that do it and their weights."""
    linear = [one for one in _encoder_parts(model) if isinstance(one, nn.Linear)]
    language = () if isinstance(model, OpenModel) else model.backbone.language_model.modules()
    norms: list[Any] = [one for one in language if hasattr(one, "variance_epsilon")]
    return {
        "linear": [(one, (one.weight, one.bias)) for one in linear if one.bias is not None],
        "rms_norm": [
            (one, (one.weight, one.weight.new_tensor(one.variance_epsilon))) for one in norms
        ],
    }


def _classes(model: SpatioLM) -> dict[str, set[Any]]:
    """For each operation without weights, the classes of the layers that do it."""
    parts, gelu = _encoder_parts(model), {ACT2CLS["gelu_pytorch_tanh"]}
    if not isinstance(model, OpenModel):
        return {"gelu": gelu & set(map(type, parts))}
    attending = {type(one) for one in parts if hasattr(one, "k_proj")}
    return {
        "gelu": gelu,
        "quick_gelu": {ACT2CLS["quick_gelu"]},
        "attention": {*attending, OwlViTAttention, SiglipAttention},
    }


def operations_of(model: SpatioLM) -> list[str]:
    """Return the names of the operations that can be replaced. Packed linear layers cannot."""
    return [name for name, sites in {**_layers(model), **_classes(model)}.items() if sites]


def _is_plain(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> bool:
    """Return whether this call of PyTorch's attention is the one that the kernels compute."""
    is_usual = scale is None or math.isclose(scale, queries.shape[-1] ** -0.5)
    is_special = attn_mask is not None or dropout_p or is_causal or enable_gqa
    return is_usual and not is_special and queries.ndim == 4 and keys.shape == values.shape


class _OtherAttention(TorchFunctionMode):
    def __init__(self, kernel: Forward, covers: Covers) -> None:
        super().__init__()
        self._kernel, self._covers = kernel, covers

    def __torch_function__(
        self, function: Forward, _: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        options = options or {}
        if (
            function is functional.scaled_dot_product_attention
            and _is_plain(*arguments, **options)
            and all(map(self._covers, arguments[:3]))
        ):
            return self._kernel(*arguments[:3])
        return function(*arguments, **options)


def _attend(kernel: Forward, covers: Covers, own: Forward, *inputs: Any, **options: Any) -> Any:
    with _OtherAttention(kernel, covers):
        return own(*inputs, **options)


def _activate(kernel: Forward, covers: Covers, own: Forward, rows: Tensor) -> Tensor:
    return kernel(rows) if covers(rows) else own(rows)


@contextmanager
def running_on(model: SpatioLM, chosen: Mapping[str, Candidate]) -> Iterator[None]:
    """Meanwhile each named operation runs on its chosen kernel."""
    layers, classes = _layers(model), _classes(model)
    verified = model.backbone.model.dtype, model.backbone.device

    def covers(tensor: Tensor) -> bool:
        return (tensor.dtype, tensor.device) == verified and not tensor.requires_grad

    with ExitStack() as changes:
        for name, candidate in chosen.items():
            bind = candidate.load()
            for layer, weights in layers.get(name, ()):
                changes.enter_context(replaced(layer, bind(*weights)))
            for kind in classes.get(name, ()):
                around = partial(_attend if name == "attention" else _activate, bind(), covers)
                changes.enter_context(replaced_everywhere(kind, around))
        yield
