"""A benchmark's results on disk: a record a line, and a summary."""

from __future__ import annotations

import hashlib
import itertools
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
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
    """The same settings give the same folder, so that repeating a command resumes it."""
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
    """``collect_batches``, for seeds that are run one at a time."""
    return collect_batches(path, seeds, lambda batch: map(run, batch), 1, description, ranks)


def collect_batches(
    path: Path,
    seeds: Sequence[int],
    run: Callable[[Sequence[int]], Iterable[Record]],
    batch: int,
    description: str,
    ranks: Ranks = ALONE,
) -> list[Record]:
    """The record of each seed, from the file where it has one and from ``run`` where not.

    Other ranks write files of their own, which the first merges at the end or at the next start.
    """
    shards = f".{path.stem}.rank*{path.suffix}"
    found = (
        [read_records(file) for file in (path, *path.parent.glob(shards))] if ranks.is_first else []
    )
    records = {seed: record for part in ranks.gather(found) for seed, record in part.items()}
    own = path if ranks.is_first else path.with_name(shards.replace("*", str(ranks.index)))
    missing, fresh = ranks.share([seed for seed in seeds if seed not in records]), []
    own.parent.mkdir(parents=True, exist_ok=True)
    with own.open("a", encoding="utf-8") as file:
        batches = (missing[start : start + batch] for start in range(0, len(missing), batch))
        results = itertools.chain.from_iterable(map(run, batches))
        for seed, result in zip(track(missing, description), results, strict=True):
            line = json.dumps({"format_version": FORMAT_VERSION, "seed": seed, **result})
            file.write(line + "\n")
            file.flush()
            fresh.append(json.loads(line))
    records |= {record["seed"]: record for record in ranks.gather(fresh)}
    if ranks.is_first and (ranks.count > 1 or len(found) > 1):
        write_text(path, "".join(json.dumps(records[seed]) + "\n" for seed in sorted(records)))
        for shard in path.parent.glob(shards):
            shard.unlink()
    return [records[seed] for seed in seeds]


def success_of(rows: Sequence[Record]) -> Record:
    successes = sum(row["success"] for row in rows)
    return {
        "episodes": len(rows),
        "success_rate": successes / len(rows),
        "interval": wilson_interval(successes, len(rows)),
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
