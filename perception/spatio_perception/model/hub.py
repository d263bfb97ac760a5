"""Getting pretrained weights from a folder, the local cache or the Hugging Face hub."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from spatio_robot import SpatioError

_FILES = ["*.json", "model*.safetensors", "merges.txt"]
_NOT_FILES = ["*/*"]


def find_cached(name: str) -> Path | None:
    """The folder that holds the model, if it needs no download."""
    from huggingface_hub import snapshot_download

    if Path(name).is_dir():
        return Path(name)
    try:
        folder = Path(
            snapshot_download(
                name, allow_patterns=_FILES, ignore_patterns=_NOT_FILES, local_files_only=True
            )
        )
    except (OSError, ValueError):
        return None
    # An interrupted download leaves a folder with only some of the files.
    has_weights = any(folder.glob("model*.safetensors")) and (folder / "config.json").exists()
    return folder if has_weights else None


def fetch(name: str) -> Path:
    """The model's folder. The network is used only when the cache lacks it."""
    from huggingface_hub import snapshot_download

    if (folder := find_cached(name)) is not None:
        return folder
    reason = "the download is incomplete"
    try:
        snapshot_download(name, allow_patterns=_FILES, ignore_patterns=_NOT_FILES)
    except Exception as error:  # the HTTP client's errors share no base class with the hub's
        reason = str(error.__cause__ or error).splitlines()[0][:200]
    if (folder := find_cached(name)) is None:
        raise SpatioError(
            f"Cannot download {name} from huggingface.co ({reason}). The first run needs the "
            "network: connect and try again, or copy ~/.cache/huggingface from a machine that has it."
        )
    return folder


def load_frozen(model_class: Any, folder: Path, dtype: Any) -> Any:
    """A stock transformers model, in evaluation mode and without gradients."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    model = model_class.from_pretrained(
        folder, dtype=dtype, attn_implementation="sdpa", use_safetensors=True
    )
    return model.eval().requires_grad_(False)
