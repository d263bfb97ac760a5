"""An evaluation's result: our figure beside a baseline's, each with a 95 % interval."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import DegenerateDataWarning, bootstrap
from sklearn.metrics import roc_auc_score
from spatio_sim.benchmarks.statistics import wilson_interval

Row = dict[str, Any]
Statistic = Callable[[np.ndarray], float]
_RESAMPLES = 400
FEWEST = 5  # independent samples for a verdict. Fewer would often agree by chance.


def compare(
    name: str,
    ours: Any,
    baselines: Mapping[str, Any],
    unit: str,
    higher_is_better: bool,
    statistic: Statistic = np.mean,
    groups: Sequence[int] | np.ndarray | None = None,
) -> list[Row]:
    """A row for each baseline. Each has a sample to a row, and the same samples as ours.

    Samples of one group, such as a table's objects, are resampled together. For the unit "%" the
    statistic is a share. The verdict is "n/a" with fewer than ``FEWEST`` groups.
    """
    ours = np.asarray(ours, float)
    scale = 100 if unit == "%" else 1
    owners = np.arange(len(ours)) if groups is None else np.asarray(groups)
    members = [np.flatnonzero(owners == owner) for owner in np.unique(owners)]

    def measure(samples: np.ndarray) -> tuple[float | None, list[float] | None, np.ndarray]:
        with np.errstate(all="ignore"):
            value = scale * statistic(samples) if len(samples) else np.nan
            spread = scale * _resampled(samples, members, statistic)
        interval = _interval(spread)
        if (
            unit == "%"
            and statistic is np.mean
            and groups is None
            and len(samples)
            and np.isin(samples, (0, 1)).all()
        ):
            interval = [scale * end for end in wilson_interval(int(samples.sum()), len(samples))]
        return float(value) if np.isfinite(value) else None, interval, spread

    value, interval, spread = measure(ours)
    rows = []
    for label, samples in baselines.items():
        theirs, their_interval, their_spread = measure(np.asarray(samples, float))
        with np.errstate(invalid="ignore"):
            lead = _interval((spread - their_spread) * (1 if higher_is_better else -1)) or [0, 0]
        verdict = "wins" if lead[0] > 0 else "loses" if lead[1] < 0 else "ties"
        is_judged = value is not None and theirs is not None and len(members) >= FEWEST
        rows.append(
            {
                "name": name,
                "ours": value,
                "baseline": theirs,
                "unit": unit,
                "higher_is_better": higher_is_better,
                "baseline_name": label,
                "interval": interval,
                "baseline_interval": their_interval,
                "count": len(ours),
                "verdict": verdict if is_judged else "n/a",
            }
        )
    return rows


def _resampled(samples: np.ndarray, members: list[np.ndarray], statistic: Statistic) -> np.ndarray:
    """Return the statistic of each resample of the groups. One seed keeps two methods paired."""
    if len(members) < 2:
        return np.zeros(0)
    with warnings.catch_warnings():
        # A resample may have no statistic, such as an AUROC with one class. It is left out later.
        warnings.simplefilter("ignore", DegenerateDataWarning)
        return bootstrap(
            [np.arange(len(members))],
            lambda chosen: statistic(samples[np.concatenate([members[at] for at in chosen])]),
            n_resamples=_RESAMPLES,
            vectorized=False,
            method="percentile",
            random_state=np.random.default_rng(0),
        ).bootstrap_distribution


def _interval(spread: np.ndarray) -> list[float] | None:
    spread = spread[np.isfinite(spread)]
    return np.percentile(spread, [2.5, 97.5]).tolist() if len(spread) else None


def auroc(pairs: np.ndarray) -> float:
    """Of (N, 2) scores and labels. NaN with one class."""
    scores, positive = pairs[:, 0], pairs[:, 1] > 0.5
    return float(roc_auc_score(positive, scores)) if 0 < positive.mean() < 1 else np.nan


def ratio(pairs: np.ndarray) -> float:
    """Of the sums of (N, 2) numerators and denominators."""
    return float(np.divide(*pairs.sum(0)))


def beside(scores: Mapping[str, Any], labels: Any) -> dict[str, np.ndarray]:
    return {name: np.column_stack([score, labels]) for name, score in scores.items()}


def first_against_rest(
    name: str, samples: Mapping[str, Any], *settings: Any, **more: Any
) -> list[Row]:
    """``compare``, where ours is the first entry."""
    (_, ours), *others = samples.items()
    return compare(name, ours, dict(others), *settings, **more)
