"""Loading a vision-language model of whichever family its ``config.json`` names."""

from __future__ import annotations

import torch
from spatio_robot import SpatioError

from spatio_perception.model import hub, official
from spatio_perception.model.backbones.base import Backbone
from spatio_perception.model.backbones.internvl import InternVL
from spatio_perception.model.backbones.smolvlm import SmolVLM
from spatio_perception.model.speed import has_fast_bfloat16

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
# By model_type: the adapter, and the stock class's name. The first SmolVLM is an Idefics3.
_STOCK: dict[str, tuple[type[SmolVLM | InternVL], str]] = {
    "smolvlm": (SmolVLM, "SmolVLM"),
    "idefics3": (SmolVLM, "Idefics3"),
    "internvl": (InternVL, "InternVL"),
}


def choose_device(device: str) -> torch.device:
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SpatioError(
            f"The device {device!r} is not available here. Use --device cpu."
        ) from error
    return torch.device(device)


def load_model(
    name: str, device: str = "auto", dtype: str = "auto"
) -> tuple[Backbone, official.OfficialModule | None]:
    """With an official SpatioLM checkpoint comes its SV module.

    The "native" precision is float32 for SmolVLM, and for the far larger InternVL as it is stored.
    "auto" is that too, but bfloat16 on a GPU that has it.
    """
    if dtype not in ("auto", "native", *_DTYPES):
        raise SpatioError(
            f"Unknown dtype {dtype!r}. Choose from auto, native, {', '.join(_DTYPES)}."
        )
    place = choose_device(device)
    content = hub.read_config(name)
    family = content.get("model_type")
    adapter, stock = _STOCK.get(str(family), (InternVL, ""))
    if dtype == "auto" and place.type == "cuda" and has_fast_bfloat16(place):
        dtype = "bfloat16"
    if dtype in ("auto", "native") and adapter is InternVL:
        dtype = str(content.get("dtype") or content.get("torch_dtype") or "bfloat16")
    precision = _DTYPES.get(dtype, torch.float32)
    if family == "internvl_chat":
        return official.load_original(name, official.read_config(name, content), place, precision)
    if not stock:
        raise SpatioError(
            f"{name} has the model_type {family!r}. Spatio loads SmolVLM, InternVL and SpatioLM."
        )
    import transformers

    folder = hub.fetch(name)
    model_class = getattr(transformers, f"{stock}ForConditionalGeneration")
    model = hub.load_frozen(model_class, folder, precision).to(place)
    return adapter(model, hub.load_tokenizer(folder)), None
