"""A checkpoint is a folder: ``spatio.json`` and ``weights.safetensors``. It holds no backbone."""

from __future__ import annotations

import hashlib
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from spatio_robot import SpatioError
from spatio_robot.settings_file import read_settings
from spatio_robot.storage import atomic_path, write_document
from torch import nn

from spatio_perception.model import hub
from spatio_perception.model.backbones.base import Backbone
from spatio_perception.model.backbones.families import load_model
from spatio_perception.model.config import ModelConfig
from spatio_perception.model.spatiolm import SpatioLM

TABLETOP, TABLETOP_FINGERPRINT = "tabletop-0.2", "999ce804564fea87"
DEFAULT = TABLETOP
_WEIGHTS = Path(__file__).parents[1] / "weights"
SHIPPED = {name: _WEIGHTS / name for name in (DEFAULT, TABLETOP)}
CONFIG_FILE, WEIGHTS_FILE = "spatio.json", "weights.safetensors"


def save_state(module: nn.Module, path: Path, half: bool = True) -> None:
    weights = {
        name: (tensor.half() if half and tensor.is_floating_point() else tensor).contiguous().cpu()
        for name, tensor in module.state_dict().items()
    }
    with atomic_path(path) as scratch:
        save_file(weights, scratch)


def load_state(module: nn.Module, path: Path, settings_file: str) -> None:
    try:
        module.load_state_dict(load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        reason = " ".join(str(error).split())[:200]
        raise SpatioError(f"{path} is damaged or does not fit {settings_file}: {reason}") from error


def save_checkpoint(model: SpatioLM, folder: Path) -> None:
    save_state(model, folder / WEIGHTS_FILE)
    write_document(folder / CONFIG_FILE, model.config.model_dump())


def _shipped(name: str | Path | None) -> Path | None:
    return None if isinstance(name, Path) else SHIPPED.get(name or DEFAULT)


def find(name: str | Path | None) -> Path | None:
    """The folder with a checkpoint's settings, or None for a model of another sort."""
    folder = _shipped(name) or hub.fetch(str(name), weights=False)
    return folder if (folder / CONFIG_FILE).is_file() else None


def locate(name: str | Path | None) -> Path:
    """The folder of a checkpoint, given as a folder, a hub id or a shipped name. None is the default."""
    if folder := _shipped(name):
        return folder
    if find(name) is None:
        raise SpatioError(
            f"{name} has no {CONFIG_FILE}, so it is not a Spatio checkpoint. Other models have no "
            "grounding head, and serve only spatio ask and spatio vsi."
        )
    return hub.fetch(str(name))


def read_config(folder: Path) -> ModelConfig:
    return read_settings(ModelConfig, folder / CONFIG_FILE)


def fingerprint(folder: Path) -> str:
    """Identifies the weights in results."""
    return hashlib.sha256((folder / WEIGHTS_FILE).read_bytes()).hexdigest()[:16]


def load_weights(model: SpatioLM, folder: Path) -> None:
    load_state(model, folder / WEIGHTS_FILE, CONFIG_FILE)


def load_backbone(name: str, device: str = "auto", dtype: str = "auto") -> Backbone:
    return load_model(name, device, dtype)[0]


def load_checkpoint(folder: Path, device: str = "auto", dtype: str = "auto") -> SpatioLM:
    """The model, ready for inference."""
    config = read_config(folder)
    model = SpatioLM(load_backbone(config.backbone, device, dtype), config)
    load_weights(model, folder)
    return model.eval()
