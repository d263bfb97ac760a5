"""What modules buy on hard tables: the same episodes with and without them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from spatio_perception import Perceiver
from spatio_robot.utils.ranks import Ranks
from spatio_sim.benchmarks.episodes import bench_episodes, check_settings
from spatio_sim.benchmarks.eval_policies import load_eval_policy
from spatio_sim.benchmarks.records import read_records
from spatio_sim.benchmarks.runner import is_false_success
from spatio_sim.world.objects.library import Library

from spatio_research.study.rows import compare, first_against_rest, ratio


def measure_payoff(
    chosen: Mapping[str, Sequence[str]],
    task: str,
    seeds: range,
    phrasing: str,
    out: Path,
    load: Callable[[str | None], Perceiver],
    ranks: Ranks,
    stream: bool = True,
    library: Library | None = None,
) -> dict[str, Any]:
    """``chosen`` has the modules by flag.

    An episode is attempted if the arm goes for a grasp, and the plain policy declines some too.
    The baselines decline more of its episodes, until as few are attempted as with the modules.
    """
    check_settings(task, phrasing, "hard", library)
    runs, models, adapters = {}, list[str | None](), ExitStack()

    def same_model(model: str | None) -> Perceiver:
        models.append(model)
        perceiver = load(models[0])
        adapters.enter_context(perceiver.model.adaptations)
        return perceiver

    label = "-".join(text.partition(":")[0] for texts in chosen.values() for text in texts)
    for name, own in ((label, chosen), ("plain", {})):
        evaluated = load_eval_policy("skills", same_model, "auto", own, stream)
        bench_episodes(
            task, evaluated, seeds, out / name, phrasing, 0, "hard", ranks, library=library
        )
        adapters.close()  # One may have changed the whole process.
        stored = read_records(out / name / "episodes.jsonl")
        runs[name] = [stored[seed] for seed in seeds]
    (attempted, success), (tried, worked) = (
        np.array([(row["attempted"], row["success"]) for row in rows]).T for rows in runs.values()
    )
    confidence = np.array([row["confidence"] or 0 for row in runs["plain"]])
    surest = (
        np.argsort(np.argsort(-np.where(tried, confidence, -1), kind="stable")) < attempted.sum()
    )
    shares = {
        "the plain policy": tried,
        "random declining (its expectation)": tried * min(1, attempted.sum() / max(1, tried.sum())),
        "a confidence threshold": tried & surest,
    }
    theirs = {name: np.column_stack([share * ~worked, share]) for name, share in shares.items()}

    def flags(test: Callable[[Any], bool]) -> dict[str, list[bool]]:
        labels = "ours", "the plain policy"
        return {
            label: list(map(test, rows)) for label, rows in zip(labels, runs.values(), strict=True)
        }

    return {
        "rows": [
            *compare(
                "failures per attempt",
                np.column_stack([attempted & ~success, attempted]),
                theirs,
                "%",
                False,
                ratio,
            ),
            *compare("episodes attempted", attempted, {"the plain policy": tried}, "%", True),
            *compare("episodes that succeed", success, {"the plain policy": worked}, "%", True),
            *first_against_rest("wrongly called done", flags(is_false_success), "%", False),
            *first_against_rest(
                "disturbed something else", flags(itemgetter("disturbed")), "%", False
            ),
        ],
        "episodes": len(seeds),
        "folder": str(out),
    }
