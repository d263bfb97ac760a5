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
    resamples = np.random.default_rng(0).choice(values, (2000, len(values)))
    return np.percentile(statistic(resamples, axis=1), [2.5, 97.5]).tolist()
