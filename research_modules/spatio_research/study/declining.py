"""What a risk score buys, when the grasps that it likes least are not tried."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spatio_research.study.rows import Row, first_against_rest, ratio
from spatio_research.study.tables import Attempt

ATTEMPTED = 0.7


def declining_rows(attempts: Sequence[Attempt], risks: Mapping[str, Any]) -> list[Row]:
    """``risks`` has a score for each attempt, by method with ours first. Any of ``FAILURES`` counts."""
    failed = np.array([any(one.failures) for one in attempts])
    risks = {**risks, "a confidence threshold": [-one.thing.confidence for one in attempts]}
    tried = {
        name: np.argsort(np.argsort(own, kind="stable")) < ATTEMPTED * len(attempts)
        for name, own in risks.items()
    }
    tried["attempting all"] = np.ones(len(attempts), bool)
    pairs = {name: np.column_stack([own & failed, own]) for name, own in tried.items()}
    name, tables = (
        f"failures per attempt, {ATTEMPTED:.0%} attempted",
        [one.table.number for one in attempts],
    )
    return first_against_rest(name, pairs, "%", False, ratio, tables)
