"""The split-conformal threshold, which both conformal methods share."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike


def conformal_threshold(scores: ArrayLike, alpha: float, groups: int | None = None) -> float:
    """The ceil((n + 1)(1 - alpha))-th smallest of n scores, or infinity if there is none.

    Scores that come in so many ``groups``, such as tables, are only as good as that many samples.
    Then all are used, at the level that n = ``groups`` calls for.
    """
    ordered = np.sort(np.asarray(scores, float))
    count = groups or len(ordered)
    rank = math.ceil((count + 1) * (1 - alpha) - 1e-9)
    if rank > count or not len(ordered):
        return math.inf
    return float(ordered[math.ceil(rank * len(ordered) / count - 1e-9) - 1])
