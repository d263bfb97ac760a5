"""What a risk score buys, when the grasps that it likes least are not tried."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spatio_research.study.rows import Row, first_against_rest, ratio
from spatio_research.study.tables import Attempt

ATTEMPTED = 0.7


def failure_rows(
    name: str, attempts: Sequence[Attempt], tried: Mapping[str, np.ndarray]
) -> list[Row]:
    """Compare failures per attempt with attempting all. Any of ``FAILURES`` counts.

    ``tried`` has a boolean for each attempt, by method with ours first.
    """
    failed = np.array([any(one.failures) for one in attempts])
    tried = {**tried, "attempting all": np.ones(len(attempts), bool)}
    pairs = {method: np.column_stack([own & failed, own]) for method, own in tried.items()}
    return first_against_rest(
        name, pairs, "%", False, ratio, [one.table.number for one in attempts]
    )


def declining_rows(attempts: Sequence[Attempt], risks: Mapping[str, Any]) -> list[Row]:
    """``risks`` has a score for each attempt, by method with ours first."""
    risks = {**risks, "a confidence threshold": [-one.thing.confidence for one in attempts]}
    tried = {
        name: np.argsort(np.argsort(own, kind="stable")) < ATTEMPTED * len(attempts)
        for name, own in risks.items()
    }
    return failure_rows(f"failures per attempt, {ATTEMPTED:.0%} attempted", attempts, tried)
