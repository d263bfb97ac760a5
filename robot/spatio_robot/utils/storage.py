"""Writing results so that a kill, a full disk or a second run never costs the user anything."""

from __future__ import annotations

import itertools
import json
import os
import platform
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from safetensors import SafetensorError

from spatio_robot.errors import SpatioError

FORMAT_VERSION = 1
MAX_DOCUMENT_BYTES = 100_000_000
_SCRATCH = re.compile(r"\..*\.\d+\.part(\..*)?")
_LIBRARIES = ("spatio-robotics", "torch", "transformers", "mujoco", "mink", "numpy", "av")


def library_versions() -> dict[str, str]:
    """Return the versions of Python and the main libraries, to store with a result."""
    libraries = {name: installed_version(name) for name in _LIBRARIES}
    return {"python": platform.python_version(), **libraries}


@contextmanager
def atomic_path(path: Path, suffix: str = "") -> Iterator[Path]:
    """Yield a scratch path, by default with the same suffix. It becomes ``path`` at the end."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.part{suffix or path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except SafetensorError as error:
        raise SpatioError(f"Cannot write {path}: {error}. Is the disk full?") from error
    except OSError as error:
        if error.errno and not error.filename:
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_document(path: Path, content: Mapping[str, Any]) -> None:
    """Write one of our JSON files, stamped with the format's version."""
    write_text(path, json.dumps({"format_version": FORMAT_VERSION, **content}, indent=2) + "\n")


def read_document(path: Path) -> dict[str, Any]:
    """Read a file that ``write_document`` wrote, without its version stamp."""
    try:
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise SpatioError(
                f"{path} is over {MAX_DOCUMENT_BYTES // 10**6} MB, so it is not ours."
            )
        content = json.loads(path.read_bytes().rstrip(b"\x1a"))
    except OSError as error:
        raise SpatioError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise SpatioError(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(content, dict) or "format_version" not in content:
        raise SpatioError(f"{path} was not written by Spatio: it has no format_version.")
    version = content.pop("format_version")
    if version not in (FORMAT_VERSION, str(FORMAT_VERSION)):
        raise SpatioError(
            f"{path} has format_version {version!r}, and this Spatio reads {FORMAT_VERSION}. "
            "Upgrade Spatio."
        )
    return content


@contextmanager
def job_folder(folder: Path, settings: Mapping[str, Any], beside: str = "") -> Iterator[None]:
    """Lock ``folder`` for a resumable job. It must be new, or hold a job with the same settings.

    ``beside`` names an entry that may be in a folder that is otherwise new.
    """
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise SpatioError(f"Another job is writing to {folder}. Wait for it to end.") from None
    try:
        _claim(folder, json.loads(json.dumps(settings)), beside)
        # What a killed run was in the middle of writing.
        for scratch in folder.rglob(".*.part*"):
            if _SCRATCH.fullmatch(scratch.name) and scratch.is_file():
                scratch.unlink()
        yield
    finally:
        lock.release()


def _claim(folder: Path, settings: dict[str, Any], beside: str) -> None:
    record = folder / "job.json"
    has_results = any(
        entry.name not in (record.name, beside) and not entry.name.startswith(".")
        for entry in folder.iterdir()
    )
    if has_results and record.exists():
        stored = read_document(record)
        changed = sorted(
            key for key in {*stored, *settings} if stored.get(key) != settings.get(key)
        )
        if changed:
            raise SpatioError(
                f"{folder} holds a job with other settings ({', '.join(changed)}). "
                "Choose another folder, or repeat the same settings to resume."
            )
    elif has_results:
        raise SpatioError(f"{folder} already holds other files. Choose a new or empty folder.")
    else:
        write_document(record, settings)


@contextmanager
def unused_paths(folder: Path, stem: str, suffixes: Mapping[str, str]) -> Iterator[dict[str, Path]]:
    """Yield a path for each suffix, named by the first free of ``stem``, ``stem-2`` and so on.

    No other process is given that name until the context ends.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        name = stem if number == 1 else f"{stem}-{number}"
        paths = {key: folder / f"{name}{suffix}" for key, suffix in suffixes.items()}
        marker = folder / f".{name}.taken"
        try:
            held = FileLock(marker).acquire(timeout=0)
        except Timeout:
            continue
        with held:
            try:
                if not any(path.exists() for path in paths.values()):
                    yield paths
                    return
            finally:
                marker.unlink(missing_ok=True)
