"""Converting between task plans and intents, which described instructions in release 0.2."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection

from spatio_perception.scene.plans import Referent, Step, TaskPlan
from spatio_perception.scene.world import Intent

_NOT_UNDERSTOOD = (
    'That is not an instruction that the arm can follow. Try "put the cube in the bowl".'
)


def allows_any(phrase: str) -> bool:
    """Return whether any one of several things will do, as for "a cube"."""
    return bool(re.match(r"(an?|any|some|one) ", phrase.lower()))


def intent_of(instruction: str, plan: TaskPlan, unknown: Collection[str] = ()) -> Intent:
    """Return a task plan as an intent of release 0.2.

    ``unknown`` holds the names with words that the model does not know.
    """

    def of(steps: tuple[Step, ...], whole: TaskPlan | None) -> Intent:
        own = [one for step in steps for one in step.referents]
        unread = (one.text for one in own if any(part.name in unknown for part in one.parts()))
        by_place = any(one.selectors for one in own)
        verb, thing, place, parts = None, None, None, tuple[Intent, ...]()
        if steps and all(map(_is_plain, steps)):
            if len(steps) == 1 and steps[0].object:
                verb, thing = steps[0].skill, steps[0].object.text
                place = next((one.text for one in steps[0].destinations), None)
            elif all(step.skill == "put" for step in steps):
                verb, parts = "sort", tuple(of((step,), None) for step in steps)
        return Intent(instruction, verb, thing, place, tuple(unread), by_place, parts, whole)

    return of(plan.steps, plan)


def _is_plain(step: Step) -> bool:
    is_put = step.skill == "put" and step.relation in ("in", "on") and bool(step.destinations)
    is_single = all(one.kind in ("the", "any") for one in (step.object, *step.destinations) if one)
    return is_single and (is_put or step.skill == "lift")


def plan_of(intent: Intent | None) -> TaskPlan:
    """Return an intent's task plan, or build one if it has none, as from a user's own source."""
    if intent and intent.plan:
        return intent.plan
    clauses = (intent.steps or (intent,)) if intent else ()
    if not clauses or not all(clause.verb and clause.object for clause in clauses):
        return TaskPlan(reason=_NOT_UNDERSTOOD)
    mentions = itertools.count()

    def referent(phrase: str) -> Referent:
        return Referent(phrase, phrase, next(mentions), "any" if allows_any(phrase) else "the")

    return TaskPlan(
        tuple(
            Step(
                "put", referent(str(one.object)), "on", (referent(one.destination),), in_or_on=True
            )
            if one.destination
            else Step("lift", referent(str(one.object)))
            for one in clauses
        )
    )
