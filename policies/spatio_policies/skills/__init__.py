"""What the arm can do with an object, one file for each skill."""

from spatio_policies.grounding.goals import Goal
from spatio_policies.skills.base import Skill
from spatio_policies.skills.lift import Lift
from spatio_policies.skills.put import Put


def skill_for(goal: Goal) -> Skill:
    return Lift() if goal.destination is None else Put()
