"""A plan in the flat form that ``spatio understand`` prints."""

from __future__ import annotations

import re
from typing import Any

from spatio_perception.scene.plans import RELATIONS, Step, TaskPlan

_SOURCE = re.compile(
    r"(?<!est)(?<!ther)(?<!away)(?<!left)(?<!right) (?:from|out of|out from|off of|off) "
)


def summarise(plan: TaskPlan) -> dict[str, Any]:
    return {"reason": plan.in_words(), "steps": [_flat(step) for step in plan.steps] or None}


def _flat(step: Step) -> dict[str, Any]:
    thing, source = step.object, None
    phrase = thing.text if thing else None
    if thing and (found := _SOURCE.search(thing.text)):
        phrase, source = thing.text[: found.start()], thing.text[found.end() :]
    return {
        "skill": step.skill,
        "object": phrase,
        "all": bool(thing and thing.kind == "all"),
        "relation": step.relation if step.relation in RELATIONS else None,
        "destination": " and ".join(one.text for one in step.destinations) or None,
        "source": source,
        "distance": step.distance,
    }
