"""What declining buys on hard tables: the same episodes with and without an estimator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from spatio_perception import Perceiver
from spatio_robot.utils.ranks import Ranks
from spatio_sim.benchmarks.episodes import bench_episodes, check_settings
from spatio_sim.benchmarks.eval_policies import load_eval_policy
from spatio_sim.benchmarks.records import read_records

from spatio_research.study.rows import compare, ratio


def measure_payoff(
    estimators: Sequence[str],
    task: str,
    seeds: range,
    phrasing: str,
    out: Path,
    load: Callable[[], Perceiver],
    ranks: Ranks,
    stream: bool = True,
) -> dict[str, Any]:
    """An episode is attempted if the arm goes for a grasp, and the plain policy declines some too.

    The baselines decline more of its episodes, until as few are attempted as with the estimators.
    """
    check_settings(task, phrasing, "hard")
    runs = {}
    for name, chosen in (
        ("-".join(text.partition(":")[0] for text in estimators), estimators),
        ("plain", ()),
    ):
        evaluated = load_eval_policy(
            "skills", lambda _: load(), "auto", {"uncertainty": chosen}, stream
        )
        bench_episodes(task, evaluated, seeds, out / name, phrasing, 0, "hard", ranks)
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
        ],
        "episodes": len(seeds),
        "folder": str(out),
    }
