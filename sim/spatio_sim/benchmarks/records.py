"""A benchmark's results on disk: a record a line, and a summary."""

from __future__ import annotations

import hashlib
import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from spatio_robot import SpatioError
from spatio_robot.utils.progress import track
from spatio_robot.utils.ranks import ALONE, Ranks
from spatio_robot.utils.storage import FORMAT_VERSION, library_versions, write_document, write_text

from spatio_sim.benchmarks.statistics import wilson_interval

Record = dict[str, Any]
BATCH = 4  # episodes whose first pictures go through the model together


def default_folder(name: str, settings: Mapping[str, Any]) -> Path:
    """Return a folder named by a hash of the settings, so that repeating a command resumes it."""
    digest = hashlib.sha256(
        json.dumps([settings, library_versions()], sort_keys=True).encode()
    ).hexdigest()
    return Path("runs") / f"{name}-{digest[:8]}"


def collect(
    path: Path,
    seeds: Sequence[int],
    run: Callable[[int], Record],
    description: str,
    ranks: Ranks = ALONE,
) -> list[Record]:
    """Return a record for each seed as ``collect_batches`` does, running one seed at a time."""
    return collect_batches(path, seeds, lambda batch: map(run, batch), 1, description, ranks)


def collect_batches(
    path: Path,
    seeds: Sequence[int],
    run: Callable[[Sequence[int]], Iterable[Record]],
    batch: int,
    description: str,
    ranks: Ranks = ALONE,
) -> list[Record]:
    """Return a record for each seed as ``collect_tasks`` does, for a single file."""
    return collect_tasks({"": path}, seeds, lambda _, some: run(some), batch, description, ranks)[
        ""
    ]


def collect_tasks(
    files: Mapping[str, Path],
    seeds: Sequence[int],
    run: Callable[[str, Sequence[int]], Iterable[Record]],
    batch: int,
    description: str,
    ranks: Ranks = ALONE,
) -> dict[str, list[Record]]:
    """Return each task's record for each seed, calling ``run`` for those not yet in its file.

    Other ranks write files of their own, which the first merges at the end or at the next start.
    """
    stored = [
        (task, record)
        for task, path in files.items()
        if ranks.is_first
        for file in (path, *path.parent.glob(_shard(path, "*").name))
        for record in read_records(file).values()
    ]
    records: dict[str, dict[int, Record]] = {task: {} for task in files}
    for task, record in ranks.gather(stored):
        records[task][record["seed"]] = record
    missing = ranks.share(
        [(task, seed) for task in files for seed in seeds if seed not in records[task]]
    )

    def results() -> Iterator[Record]:
        for task, group in itertools.groupby(missing, key=lambda episode: episode[0]):
            own = [seed for _, seed in group]
            for start in range(0, len(own), batch):
                yield from run(task, own[start : start + batch])

    fresh = []
    for (task, seed), result in zip(track(missing, description), results(), strict=True):
        path = files[task] if ranks.is_first else _shard(files[task], str(ranks.index))
        line = json.dumps({"format_version": FORMAT_VERSION, "seed": seed, **result})
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(line + "\n")
        fresh.append((task, json.loads(line)))
    for task, record in ranks.gather(fresh):
        records[task][record["seed"]] = record
    if ranks.is_first:
        for task, path in files.items():
            _merge(path, records[task], ranks)
    return {task: [own[seed] for seed in seeds] for task, own in records.items()}


def _shard(path: Path, rank: str) -> Path:
    return path.with_name(f".{path.stem}.rank{rank}{path.suffix}")


def _merge(path: Path, records: Mapping[int, Record], ranks: Ranks) -> None:
    shards = list(path.parent.glob(_shard(path, "*").name))
    if ranks.count > 1 or shards:
        write_text(path, "".join(json.dumps(records[seed]) + "\n" for seed in sorted(records)))
        for shard in shards:
            shard.unlink()


def success_of(rows: Sequence[Record]) -> Record:
    successes = sum(row["success"] for row in rows)
    return {
        "episodes": len(rows),
        "success_rate": successes / len(rows),
        "interval": wilson_interval(successes, len(rows)),
    }


def rate_of(name: str, flags: Sequence[bool]) -> Record:
    """Return ``NAME_rate`` and ``NAME_interval``, which are None if there are no flags."""
    return {
        f"{name}_rate": sum(flags) / len(flags) if flags else None,
        f"{name}_interval": wilson_interval(sum(flags), len(flags)) if flags else None,
    }


def read_records(path: Path) -> dict[int, Record]:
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
