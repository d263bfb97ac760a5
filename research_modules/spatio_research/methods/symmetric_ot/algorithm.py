"""Optimal transport, solved on the classes of points that the costs and masses cannot tell apart.

After Zhang, Zhang, Sun and Zeng, "Optimal Transport with Symmetry Groups", ICML 2026. Classes are
refined until none splits, which stays exact with ties, unequal orbits and unequal masses.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import ot
from scipy.optimize import linear_sum_assignment

_DECIMALS = 6


class Transported(NamedTuple):
    plan: np.ndarray
    cost: float
    reduced_shape: tuple[int, int]  # of the problem that the solver saw


def find_classes(
    costs: np.ndarray, supply: np.ndarray, demand: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Labels for the rows and the columns. In a block, all rows hold the same costs, as do all columns."""
    values, codes = np.unique(costs.round(_DECIMALS), return_inverse=True)
    codes = codes.reshape(costs.shape)

    def refined(own: np.ndarray, other: np.ndarray, entries: np.ndarray) -> np.ndarray:
        seen: dict[tuple[int, bytes], int] = {}
        lists = np.sort(other * len(values) + entries, axis=1)
        keys = zip(own, (row.tobytes() for row in lists), strict=True)
        return np.array([seen.setdefault(key, len(seen)) for key in keys])

    rows, columns = (np.unique(mass.round(12), return_inverse=True)[1] for mass in (supply, demand))
    while True:
        before = rows.max(), columns.max()
        rows = refined(rows, columns, codes)
        columns = refined(columns, rows, codes.T)
        if (rows.max(), columns.max()) == before:
            return rows, columns


def _over_blocks(
    operation: np.ufunc, values: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Reduces one row of each class over each class of columns. That row speaks for its class."""
    order = np.argsort(columns, kind="stable")
    speakers = values[np.unique(rows, return_index=True)[1]][:, order]
    return operation.reduceat(speakers, np.unique(columns[order], return_index=True)[1], axis=1)


def transport(
    costs: np.ndarray, supply: np.ndarray, demand: np.ndarray, epsilon: float = 0.0
) -> Transported:
    """Linear transport, or entropic where ``epsilon`` is positive."""
    costs, supply, demand = (np.asarray(array, float) for array in (costs, supply, demand))
    if min(supply.min(), demand.min()) < 0 or not np.isclose(supply.sum(), demand.sum()):
        raise ValueError("the masses must not be negative, and must have equal totals")
    used = np.ix_(supply > 0, demand > 0)
    own, sources, targets = costs[used], supply[supply > 0], demand[demand > 0]
    rows, columns = find_classes(own, sources, targets)
    totals, block = (
        (np.bincount(rows, sources), np.bincount(columns, targets)),
        np.ix_(rows, columns),
    )
    # Each row spreads its class's share for a block over that block's columns, by these shares.
    if epsilon:
        log_sums = _over_blocks(np.logaddexp, -own / epsilon, rows, columns)
        reduced = -epsilon * (log_sums - np.log(np.bincount(columns)))
        small = ot.sinkhorn(
            *totals, reduced, epsilon, "sinkhorn_log", numItermax=5000, stopThr=1e-12, warn=False
        )
        shares = np.exp(-own / epsilon - log_sums[block])
    else:
        rounded = own.round(_DECIMALS)
        reduced = _over_blocks(np.minimum, own, rows, columns)
        small = ot.emd(*totals, reduced, numItermax=10**8)
        cheapest = (rounded == reduced.round(_DECIMALS)[block]).astype(float)
        shares = cheapest / _over_blocks(np.add, cheapest, rows, columns)[block]
    plan = np.zeros_like(costs)
    plan[used] = (small / np.bincount(rows)[:, None])[block] * shares
    errors = np.abs(plan.sum(1) - supply).sum() + np.abs(plan.sum(0) - demand).sum()
    if not errors < 1e-2 * supply.sum():
        raise ValueError("the plan misses its marginals. Raise epsilon")
    return Transported(plan, float(np.vdot(plan, costs)), reduced.shape)


def assign(costs: np.ndarray, epsilon: float = 0.0) -> np.ndarray:
    """A different column for each row, at the least total. Infinite costs are forbidden pairs."""
    count, choices = costs.shape
    allowed = np.isfinite(costs)
    forbidding = 1 + (count + 1) * np.abs(costs[allowed]).max(initial=0)
    # The columns that are left over go, at no cost, to rows that are all alike.
    square = np.pad(np.where(allowed, costs, forbidding), ((0, choices - count), (0, 0)))
    plan = transport(square, np.ones(choices), np.ones(choices), epsilon).plan
    return linear_sum_assignment(-np.log(plan.clip(min=1e-300)))[1][:count]
