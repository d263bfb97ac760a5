"""A checkpoint is a folder: ``spatio.json`` and ``weights.safetensors``. It holds no backbone.

An open-vocabulary one may have an answer module too, in ``answers.json`` and ``answers.safetensors``.
"""

from __future__ import annotations

import hashlib
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from spatio_robot import SpatioError
from spatio_robot.utils.settings_file import read_settings
from spatio_robot.utils.storage import atomic_path, read_document, write_document
from torch import nn

from spatio_perception.detection.tabletop.model import TabletopModel
from spatio_perception.model import hub
from spatio_perception.model.answer_module import AnswerConfig, AnswerModule
from spatio_perception.model.backbones.base import Backbone
from spatio_perception.model.config import ModelConfig, OpenConfig
from spatio_perception.model.families import choose_device, load_model
from spatio_perception.model.open import OpenModel
from spatio_perception.model.packing import pack
from spatio_perception.model.shipped import shipped_folder
from spatio_perception.model.spatiolm import SpatioLM
from spatio_perception.model.speed import has_fast_bfloat16

CONFIG_FILE, WEIGHTS_FILE = "spatio.json", "weights.safetensors"
ANSWER_CONFIG, ANSWER_WEIGHTS = "answers.json", "answers.safetensors"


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


def save_answer_module(module: AnswerModule, folder: Path) -> None:
    save_state(module, folder / ANSWER_WEIGHTS)
    write_document(folder / ANSWER_CONFIG, module.config.model_dump())


def load_answer_module(model: OpenModel, folder: Path) -> AnswerModule:
    module = AnswerModule(model, read_settings(AnswerConfig, folder / ANSWER_CONFIG))
    load_state(module, folder / ANSWER_WEIGHTS, ANSWER_CONFIG)
    return module.eval()


def find(name: str | Path | None) -> Path | None:
    """The folder with a checkpoint's settings, or None for a model of another sort."""
    folder = shipped_folder(name) or hub.fetch(str(name), weights=False)
    return folder if (folder / CONFIG_FILE).is_file() else None


def locate(name: str | Path | None) -> Path:
    """The folder of a checkpoint, given as a folder, a hub id or a shipped name. None is the default."""
    if folder := shipped_folder(name):
        return folder
    if find(name) is None:
        raise SpatioError(
            f"{name} has no {CONFIG_FILE}, so it is not a Spatio checkpoint. Other models have no "
            "grounding head, and serve only spatio ask and spatio vsi."
        )
    return hub.fetch(str(name))


def read_config(folder: Path) -> ModelConfig:
    is_open = "architecture" in read_document(folder / CONFIG_FILE)
    return read_settings(OpenConfig if is_open else ModelConfig, folder / CONFIG_FILE)


def fingerprint(folder: Path, file: str = WEIGHTS_FILE) -> str:
    """Identifies the weights in results."""
    return hashlib.sha256((folder / file).read_bytes()).hexdigest()[:16]


def answer_fingerprint(folder: Path) -> str:
    if not (folder / ANSWER_WEIGHTS).is_file():
        raise SpatioError(f"{folder} has {ANSWER_CONFIG}, but no {ANSWER_WEIGHTS}. Copy both.")
    return fingerprint(folder, ANSWER_WEIGHTS)


def load_weights(model: SpatioLM, folder: Path) -> None:
    load_state(model, folder / WEIGHTS_FILE, CONFIG_FILE)


def load_backbone(name: str, device: str = "auto", dtype: str = "auto") -> Backbone:
    return load_model(name, device, dtype)[0]


def new_model(backbone: Backbone, config: ModelConfig) -> OpenModel | TabletopModel:
    """Return an untrained model of the sort that the settings are for."""
    if isinstance(config, OpenConfig):
        return OpenModel(backbone, config).eval()
    return TabletopModel(backbone, config).eval()


def load_checkpoint(
    folder: Path, device: str = "auto", dtype: str = "auto"
) -> OpenModel | TabletopModel:
    """The model, ready for inference."""
    config = read_config(folder)
    if (
        dtype == "auto"
        and isinstance(config, OpenConfig)
        and has_fast_bfloat16(choose_device(device))
    ):
        dtype = "bfloat16"
    model = new_model(load_backbone(config.backbone, device, dtype), config)
    load_weights(model, folder)
    if isinstance(config, OpenConfig):
        for layer in model.backbone.encoder_layers[: max(config.encoder_depths)]:
            pack(layer, keep_weights=True)  # A stream's updates run these alone.
    return model
