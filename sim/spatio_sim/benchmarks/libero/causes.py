"""Why the skills failed an episode. This reads the simulator's truth, once the episode is over."""

from __future__ import annotations

import numpy as np
from spatio_policies.executor.executor import SkillsPolicy
from spatio_policies.interfaces import Outcome

from spatio_sim.benchmarks.libero.env import LiberoEnv

_BY_OUTCOME = {
    "absent": "naming",
    "ambiguous": "naming",
    "missed_grasp": "grasp",
    "timeout": "time",
    **dict.fromkeys(("blocked", "out_of_reach", "unsafe", "stopped"), "motion"),
}


def cause_of_failure(env: LiberoEnv, policy: SkillsPolicy, outcome: Outcome) -> str:
    """Return "naming", "geometry", "grasp", "motion", "time" or "missing skill"."""
    conditions = env.inner.parsed_problem["goal_state"]
    meant = {one[1] for one in conditions}
    places = env.starting_places()
    for goal in filter(None, (*policy.goals_reached, policy.goal)):
        origin = goal.object.position if goal.origin is None else goal.origin
        nearest = min(places, key=lambda name: float(np.linalg.norm(places[name] - origin)))
        if nearest not in meant and goal.object.distance_to(places[nearest]) < goal.object.length:
            return "naming"
    if outcome.code == "timeout" and policy.grasps_tried > policy.moves_made + 1:
        return "grasp"
    return _BY_OUTCOME.get(outcome.code, "geometry")
