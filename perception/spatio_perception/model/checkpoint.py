"""A checkpoint is a folder: ``spatio.json`` and ``weights.safetensors``. It holds no backbone."""

from __future__ import annotations

import hashlib
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from spatio_robot import SpatioError
from spatio_robot.settings_file import validate
from spatio_robot.storage import atomic_path, read_document, write_document

from spatio_perception.model import hub
from spatio_perception.model.backbone import Backbone
from spatio_perception.model.config import ModelConfig
from spatio_perception.model.families import load_model
from spatio_perception.model.spatiolm import SpatioLM

SHIPPED = Path(__file__).parents[1] / "weights"
CONFIG_FILE, WEIGHTS_FILE = "spatio.json", "weights.safetensors"


def save_checkpoint(model: SpatioLM, folder: Path) -> None:
    weights = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).contiguous().cpu()
        for name, tensor in model.state_dict().items()
    }
    with atomic_path(folder / WEIGHTS_FILE) as scratch:
        save_file(weights, scratch)
    write_document(folder / CONFIG_FILE, model.config.model_dump())


def find(name: str | Path | None) -> Path | None:
    """The folder with a checkpoint's settings, or None for a model of another sort."""
    folder = SHIPPED if name is None else hub.fetch(str(name), weights=False)
    return folder if (folder / CONFIG_FILE).is_file() else None


def locate(name: str | Path | None) -> Path:
    """The folder of a checkpoint, given as a folder or a hub id. None is the shipped one."""
    if name is None:
        return SHIPPED
    if find(name) is None:
        raise SpatioError(
            f"{name} has no {CONFIG_FILE}, so it is not a Spatio checkpoint. Other models have no "
            "grounding head, and serve only spatio ask and spatio vsi."
        )
    return hub.fetch(str(name))


def read_config(folder: Path) -> ModelConfig:
    content = read_document(folder / CONFIG_FILE)
    try:
        return validate(ModelConfig, content)
    except SpatioError as error:
        raise SpatioError(f"{folder / CONFIG_FILE}: {error}") from error


def fingerprint(folder: Path) -> str:
    """Identifies the weights in results."""
    return hashlib.sha256((folder / WEIGHTS_FILE).read_bytes()).hexdigest()[:16]


def load_weights(model: SpatioLM, folder: Path) -> None:
    try:
        model.load_state_dict(load_file(folder / WEIGHTS_FILE))
    except (OSError, SafetensorError, RuntimeError) as error:
        reason = " ".join(str(error).split())[:200]
        raise SpatioError(
            f"{folder / WEIGHTS_FILE} is damaged or does not fit {CONFIG_FILE}: {reason}"
        ) from error


def load_backbone(name: str, device: str = "auto", dtype: str = "auto") -> Backbone:
    return load_model(name, device, dtype)[0]


def load_checkpoint(folder: Path, device: str = "auto", dtype: str = "auto") -> SpatioLM:
    """The model, ready for inference."""
    config = read_config(folder)
    model = SpatioLM(load_backbone(config.backbone, device, dtype), config)
    load_weights(model, folder)
    return model.eval()
