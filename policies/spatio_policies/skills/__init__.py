"""What the arm can do with an object. Each skill is one file, and is found by its entry point."""

from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name

from spatio_perception.scene.plans import SKILL_GROUP
from spatio_robot import SpatioError
from spatio_robot.utils.plugins import blamed_on

from spatio_policies.skills.base import Plan, Request, Result, Skill

__all__ = ["Plan", "Request", "Result", "Skill", "load_skill"]


@cache
def load_skill(name: str) -> Skill:
    targets = {entry.value for entry in entry_points(group=SKILL_GROUP, name=name)}
    if len(targets) != 1:
        found = " and ".join(sorted(targets)) or "none"
        raise SpatioError(f"There must be one skill named {name!r}, and there is {found}.")
    with blamed_on(name):
        skill: Skill = resolve_name(targets.pop())()
    return skill
