"""Several moves that leave open which object goes to which place."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import structural_rank
from spatio_robot import SpatioError

from spatio_policies.grounding.goals import Goal

Assign = Callable[[np.ndarray], Sequence[int]]


def can_be_met(costs: np.ndarray) -> bool:
    """Whether each row can have a column of its own."""
    return not len(costs) or structural_rank(csr_array(np.isfinite(costs))) == len(costs)


class Nearest:
    """The default: each place in turn takes its nearest object, of those that no later one needs."""

    def assign(self, costs: np.ndarray) -> Sequence[int]:
        costs, chosen = costs.copy(), []
        for row in range(len(costs)):
            later = costs[row + 1 :]
            spare = (c for c in np.argsort(costs[row]) if can_be_met(np.delete(later, c, axis=1)))
            chosen.append(int(next(spare)))
            costs[:, chosen[-1]] = np.inf
        return chosen


def travel_costs(
    options: Sequence[Sequence[Goal]],
) -> tuple[np.ndarray, dict[tuple[int, int], Goal]]:
    """Return (steps, objects) metres to carry, and each possible pair's goal, from each step's goals."""
    ids = sorted({goal.object.id or 0 for row in options for goal in row})
    costs, goals = np.full((len(options), len(ids)), np.inf), {}
    for row, possible in enumerate(options):
        for goal in possible:
            column, place = (
                ids.index(goal.object.id or 0),
                (goal.destination, *goal.anchors, goal.object),
            )
            distance = goal.object.distance_to(next(filter(None, place)).position)
            if distance < costs[row, column]:
                costs[row, column], goals[row, column] = distance, goal
    return costs, goals


def share_out(options: Sequence[Sequence[Goal]], assign: Assign) -> list[Goal] | None:
    """Return a goal for each step, each with an object of its own, or None if there are too few."""
    costs, goals = travel_costs(options)
    if not can_be_met(costs):
        return None
    columns = list(assign(costs.copy()))
    pairs = list(enumerate(columns))
    if len(set(columns)) != len(costs) or not all(pair in goals for pair in pairs):
        raise SpatioError(f"The planner's assignment {columns} does not fit the instruction.")
    return [goals[pair] for pair in pairs]
