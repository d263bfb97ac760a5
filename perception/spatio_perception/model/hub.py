"""Getting pretrained weights from a folder, the local cache or the Hugging Face hub."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spatio_robot import SpatioError

_SINGLE, _INDEX = "model.safetensors", "model.safetensors.index.json"
_SMALL_FILES = (
    "config.json",
    "spatio.json",
    "generation_config.json",
    "preprocessor_config.json",
    "processor_config.json",
    "video_preprocessor_config.json",
    "chat_template.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    _INDEX,
)
_SPLIT_TOKENIZER = ("vocab.json", "merges.txt")  # needed only where there is no tokenizer.json


def is_hub_id(name: str | Path) -> bool:
    """False for a folder that exists. Raises for what is neither."""
    path = Path(name)
    if path.is_dir():
        return False
    if path.exists() or path.is_absolute() or len(path.parts) != 2 or path.parent.is_dir():
        raise SpatioError(f"There is no model at {name}. Give a checkpoint's folder or hub id.")
    return True


def _download(name: str, weights: bool) -> None:
    """Ask for each file by its name, as transformers does, since a mirror may not list them."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    def get(files: Iterable[str]) -> None:
        for file in files:
            try:
                hf_hub_download(name, file)
            except EntryNotFoundError as error:
                # No model has every one of these files. A mirror's 404 comes wrapped.
                response = getattr(error, "response", getattr(error.__cause__, "response", None))
                if response is None or response.status_code != 404:
                    raise

    get(_SMALL_FILES)
    if not (_cache_folder(name) / "tokenizer.json").exists():
        get(_SPLIT_TOKENIZER)
    if weights:
        get(_weight_files(_cache_folder(name)))


def _cache_folder(name: str) -> Path:
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(name, allow_patterns=["config.json"], local_files_only=True))


def _weight_files(folder: Path) -> set[str]:
    if (folder / "spatio.json").exists():
        return {"weights.safetensors"}
    return set(_index(folder).values()) if (folder / _INDEX).exists() else {_SINGLE}


def _reads_text(config: dict[str, Any]) -> bool:
    return "text_config" in config or "llm_config" in config


def _find_cached(name: str, weights: bool) -> Path | None:
    try:
        folder = _cache_folder(name)
    except (OSError, ValueError):
        return None
    # An interrupted download leaves a folder with only some of the files.
    needed = _weight_files(folder) if weights else set()
    if not (folder / "spatio.json").exists():
        needed.add("config.json")
        if (folder / "config.json").exists() and _reads_text(read_json(folder / "config.json")):
            whole = (folder / "tokenizer.json").exists()
            needed |= {"tokenizer_config.json", *(() if whole else _SPLIT_TOKENIZER)}
    return folder if all((folder / file).exists() for file in needed) else None


def fetch(name: str, weights: bool = True) -> Path:
    """The model's folder. The network is used only when the cache lacks what is asked for."""
    if not is_hub_id(name):
        return Path(name)
    if (folder := _find_cached(name, weights)) is not None:
        return folder
    reason = "it is incomplete, or has no safetensors weights"
    try:
        _download(name, weights)
    except Exception as error:  # the HTTP client's errors share no base class with the hub's
        reason = str(error.__cause__ or error).splitlines()[0][:200]
    if (folder := _find_cached(name, weights)) is None:
        raise SpatioError(
            f"Cannot download {name} from huggingface.co ({reason}). The first run needs the "
            "network: connect and try again, or copy ~/.cache/huggingface from a machine that has it."
        )
    return folder


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SpatioError(f"Cannot read {path}, so this is no model's folder: {error}.") from error
    if not isinstance(content, dict):
        raise SpatioError(f"{path} does not hold a JSON object.")
    return content


def read_config(name: str) -> dict[str, Any]:
    """A model's ``config.json``, found without downloading its weights."""
    return read_json(fetch(name, weights=False) / "config.json")


def _index(folder: Path) -> dict[str, str]:
    return read_json(folder / _INDEX).get("weight_map", {})


def tensor_files(name: str) -> dict[str, str]:
    """The file that holds each tensor, found without downloading any."""
    from huggingface_hub import get_safetensors_metadata
    from safetensors import safe_open

    folder = fetch(name, weights=False)
    if (folder / _INDEX).exists():
        return _index(folder)
    try:
        if is_hub_id(name) and not (folder / _SINGLE).exists():
            return dict(get_safetensors_metadata(name).weight_map)
        with safe_open(folder / _SINGLE, "np") as file:
            return dict.fromkeys(file.keys(), _SINGLE)
    except Exception as error:
        raise SpatioError(f"Cannot read {_SINGLE} of {name}: {error}") from error


def load_tokenizer(folder: Path) -> Any:
    """By its files, because ``AutoTokenizer`` would ask to run a model's own code."""
    from transformers import PreTrainedTokenizerFast, Qwen2Tokenizer

    whole = (folder / "tokenizer.json").exists()
    if not (whole or (folder / "vocab.json").exists()):
        raise SpatioError(f"{folder} has no tokenizer.json.")
    try:
        return (PreTrainedTokenizerFast if whole else Qwen2Tokenizer).from_pretrained(folder)
    except Exception as error:  # the tokenizers library raises a bare Exception
        raise SpatioError(
            f"The tokenizer in {folder} is damaged ({error}). Fetch it again."
        ) from error


def load_processor(processor_class: Any, folder: Path) -> Any:
    try:
        return processor_class.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, ImportError) as error:
        reason = " ".join(str(error).split())[:300]
        raise SpatioError(f"The preprocessor in {folder} cannot be loaded: {reason}") from error


def load_frozen(model_class: Any, folder: Path, dtype: Any, attention: str | None = "sdpa") -> Any:
    """A stock transformers model, in evaluation mode and without gradients."""
    from safetensors import SafetensorError
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()  # it warns of the stock SigLIP's and SAM's own settings
    try:
        model, report = model_class.from_pretrained(
            folder,
            dtype=dtype,
            attn_implementation=attention,
            trust_remote_code=False,
            use_safetensors=True,
            output_loading_info=True,
        )
    except (OSError, RuntimeError, SafetensorError) as error:
        raise SpatioError(f"The weights in {folder} are missing or damaged: {error}") from error
    except ImportError as error:
        raise SpatioError(
            f"{folder.name} needs another library. {' '.join(str(error).split())}"
        ) from error
    if missing := sorted(report["missing_keys"]):
        raise SpatioError(f"{folder} lacks tensors: {', '.join(missing[:3])}.")
    return model.eval().requires_grad_(False)
