"""A benchmark's results on disk: a record a line, and a summary."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from spatio_robot import SpatioError
from spatio_robot.progress import track
from spatio_robot.storage import FORMAT_VERSION, library_versions, write_document

Record = dict[str, Any]


def default_folder(name: str, settings: Mapping[str, Any]) -> Path:
    """The same settings give the same folder, so that repeating a command resumes it."""
    digest = hashlib.sha256(
        json.dumps([settings, library_versions()], sort_keys=True).encode()
    ).hexdigest()
    return Path("runs") / f"{name}-{digest[:8]}"


def collect(
    path: Path, seeds: Sequence[int], run: Callable[[int], Record], description: str
) -> list[Record]:
    """The record of each seed, from the file where it has one and from ``run`` where not."""
    records = _read(path)
    with path.open("a", encoding="utf-8") as file:
        for seed in track([seed for seed in seeds if seed not in records], description):
            line = json.dumps({"format_version": FORMAT_VERSION, "seed": seed, **run(seed)})
            file.write(line + "\n")
            file.flush()
            records[seed] = json.loads(line)
    return [records[seed] for seed in seeds]


def _read(path: Path) -> dict[int, Record]:
    if not path.exists():
        return {}
    content = path.read_bytes()
    # A kill can leave half a line at the end.
    whole = content[: content.rfind(b"\n") + 1]
    records = {}
    for number, line in enumerate(whole.splitlines(), 1):
        try:
            if line.strip():
                record = json.loads(line)
                records[record["seed"]] = record
        except (ValueError, KeyError, TypeError) as error:
            raise SpatioError(
                f"{path}, line {number}, is damaged. Delete that line to run its seed again."
            ) from error
    os.truncate(path, len(whole))
    return records


def write_summary(
    folder: Path, results: Mapping[str, Any], settings: Mapping[str, Any], seeds: range
) -> Record:
    summary = {
        **results,
        "settings": dict(settings),
        "seeds": [seeds[0], seeds[-1]],
        "versions": library_versions(),
        "folder": str(folder),
    }
    write_document(folder / "summary.json", summary)
    return summary
