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
_MIXING = (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)  # the constants of SplitMix64


class Transported(NamedTuple):
    plan: np.ndarray
    cost: float
    reduced_shape: tuple[int, int]  # of the problem that the solver saw


def find_classes(
    costs: np.ndarray, supply: np.ndarray, demand: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return labels for the rows and the columns. In a block, all rows hold the same costs, as do all columns.

    Rows are compared by a 64-bit hash that ignores the order within each class, so nothing is sorted.
    """
    hashes = (costs.round(_DECIMALS) + 0.0).view(np.uint64)
    for shift, factor in _MIXING:
        hashes ^= hashes >> np.uint64(shift)
        hashes *= np.uint64(factor)
    hashes ^= hashes >> np.uint64(31)
    weights = np.random.default_rng(0).integers(
        2**64, size=max(costs.shape), dtype=np.uint64
    ) | np.uint64(1)

    def refined(own: np.ndarray, sums: np.ndarray) -> np.ndarray:
        split = np.unique(sums, return_inverse=True)[1]
        return np.unique(own * len(own) + split, return_inverse=True)[1]

    rows, columns = (np.unique(mass.round(12), return_inverse=True)[1] for mass in (supply, demand))
    while True:
        before = rows.max(), columns.max()
        rows = refined(rows, np.einsum("ij,j->i", hashes, weights[columns]))
        columns = refined(columns, np.einsum("ij,i->j", hashes, weights[rows]))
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
    if not (supply.all() and demand.all()):
        used, plan = np.ix_(supply > 0, demand > 0), np.zeros_like(costs)
        found = transport(costs[used], supply[supply > 0], demand[demand > 0], epsilon)
        plan[used] = found.plan
        return found._replace(plan=plan)
    rows, columns = find_classes(costs, supply, demand)
    totals, sizes = (np.bincount(rows, supply), np.bincount(columns, demand)), np.bincount(rows)

    def spread(reduced: np.ndarray) -> np.ndarray:
        return reduced[:, columns][rows]

    # Each row spreads its class's mass for a block over that block's columns.
    if epsilon:
        log_sums = _over_blocks(np.logaddexp, -costs / epsilon, rows, columns)
        reduced = -epsilon * (log_sums - np.log(np.bincount(columns)))
        small = ot.sinkhorn(
            *totals, reduced, epsilon, "sinkhorn_log", numItermax=5000, stopThr=1e-12, warn=False
        )
        plan = spread(small / sizes[:, None]) * np.exp(-costs / epsilon - spread(log_sums))
    else:
        reduced = _over_blocks(np.minimum, costs, rows, columns)
        small = ot.emd(*totals, reduced, numItermax=10**8)
        cheapest = costs.round(_DECIMALS) == spread(reduced.round(_DECIMALS))
        plan = spread(small / sizes[:, None] / _over_blocks(np.add, cheapest, rows, columns))
        plan *= cheapest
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
