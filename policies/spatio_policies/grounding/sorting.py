"""Several moves in one instruction: which object goes to which place."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import structural_rank
from spatio_perception import Scene
from spatio_robot import SpatioError

from spatio_policies.grounding.goals import Goal, choose_goal, keeping_to, meant
from spatio_policies.interfaces import Outcome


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


def travel_costs(scene: Scene, max_width: float) -> tuple[np.ndarray, dict[tuple[int, int], Goal]]:
    """(steps, objects) metres to carry, and each possible pair's goal."""
    assert scene.intent is not None
    costs, goals = np.full((len(scene.intent.steps), len(scene.objects)), np.inf), {}
    for row, step in enumerate(scene.intent.steps):
        for thing in meant(scene, str(step.object)):
            column = [thing.is_same(other) for other in scene.objects].index(True)
            for place in meant(scene, str(step.destination)):
                goal = Goal(thing, place)
                verdict = choose_goal(keeping_to(goal, replace(scene, intent=step)), max_width)
                distance = thing.distance_to(place.position)
                usable = isinstance(verdict, Goal) or verdict.code == "done"
                if usable and distance < costs[row, column]:
                    costs[row, column], goals[row, column] = distance, goal
    return costs, goals


def share_out(
    scene: Scene, max_width: float, assign: Callable[[np.ndarray], Sequence[int]]
) -> list[Goal] | Outcome:
    """A goal for each step."""
    assert scene.intent is not None
    for step in scene.intent.steps:
        verdict = choose_goal(replace(scene, intent=step), max_width)
        if isinstance(verdict, Outcome) and verdict.code != "done":
            return verdict
    costs, goals = travel_costs(scene, max_width)
    if not can_be_met(costs):
        return Outcome("absent", "There are not enough such things on the table for every move.")
    columns = list(assign(costs.copy()))
    pairs = list(enumerate(columns))
    if len(set(columns)) != len(costs) or not all(pair in goals for pair in pairs):
        raise SpatioError(f"The planner's assignment {columns} does not fit the instruction.")
    return [goals[pair] for pair in pairs]
