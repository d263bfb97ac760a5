"""A learned policy is a folder: ``policy.json`` and ``policy.safetensors``."""

from __future__ import annotations

import hashlib
from pathlib import Path

from spatio_perception.checkpoint import load_state, save_state
from spatio_robot import SpatioError
from spatio_robot.utils.settings_file import read_settings
from spatio_robot.utils.storage import write_document

from spatio_policies.learned.config import HeadConfig
from spatio_policies.learned.head import ActionHead
from spatio_policies.learned.observation import WITH_THINGS

SHIPPED = Path(__file__).parents[1] / "weights"
CONFIG_FILE, WEIGHTS_FILE = "policy.json", "policy.safetensors"


def save_head(head: ActionHead, folder: Path) -> None:
    save_state(head, folder / WEIGHTS_FILE, half=False)
    write_document(folder / CONFIG_FILE, head.config.model_dump())


def locate_head(name: str) -> Path:
    folder = SHIPPED if name == "learned" else Path(name)
    if not (folder / CONFIG_FILE).is_file():
        raise SpatioError(
            f"Unknown policy {name!r}. Give skills, learned, or a folder with a {CONFIG_FILE}."
        )
    return folder


def load_head(folder: Path) -> ActionHead:
    head = ActionHead(read_settings(HeadConfig, folder / CONFIG_FILE))
    load_state(head, folder / WEIGHTS_FILE, CONFIG_FILE)
    return head.eval()


def head_identity(folder: Path) -> str:
    return hashlib.sha256((folder / WEIGHTS_FILE).read_bytes()).hexdigest()[:16]


def pair_with(head: ActionHead, model: str) -> None:
    """Patch features differ from one set of weights to the next, while grounded things do not."""
    config = head.config
    if config.features in WITH_THINGS and config.grounded:
        head.reads_patches = config.model == model
    elif config.model != model:
        raise SpatioError(
            f"The policy learnt from the features of model {config.model}, and this is {model}. "
            "Give that --model, or train the policy again."
        )
