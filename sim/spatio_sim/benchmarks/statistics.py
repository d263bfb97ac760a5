"""95 % intervals."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from scipy import stats


def wilson_interval(successes: int, trials: int) -> list[float]:
    interval = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    return [float(interval.low), float(interval.high)]


def bootstrap_interval(
    values: Sequence[float], statistic: Callable[..., np.ndarray]
) -> list[float]:
    """The percentile interval of a NumPy statistic, such as ``np.median``."""
    result = stats.bootstrap(
        # SciPy wants two values, and a repeated one has the same statistic.
        [np.resize(values, max(len(values), 2))],
        statistic,
        n_resamples=2000,
        vectorized=True,
        method="percentile",
        random_state=np.random.default_rng(0),
    )
    return [float(bound) for bound in result.confidence_interval]
