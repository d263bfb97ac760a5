"""The outcome of a whole plan, which says which of its steps were done."""

from __future__ import annotations

from collections.abc import Sequence

from spatio_policies.executor.agenda import Agenda
from spatio_policies.interfaces import Outcome


def _steps_done(agenda: Agenda) -> tuple[str, ...]:
    return tuple(step.in_words() for step in agenda.plan.steps[: agenda.index])


def report_done(agenda: Agenda, outcomes: Sequence[Outcome]) -> Outcome:
    """``outcomes`` are those of each move, and of each step that needed none."""
    unverified = any(outcome.code == "unverified" for outcome in outcomes)
    reason = " ".join(outcome.reason for outcome in outcomes)
    return Outcome("unverified" if unverified else "done", reason, _steps_done(agenda))


def report_failure(agenda: Agenda, outcome: Outcome, rehearsed: bool = False) -> Outcome:
    """With ``rehearsed``, the agenda's moves were only planned."""
    step, count = agenda.step, len(agenda.plan.steps)
    if step is None or (count == 1 and (rehearsed or not agenda.made)):
        return outcome
    which = f"Step {agenda.index + 1} of {count}, {step.in_words()}" if count > 1 else "The step"
    if rehearsed:
        return Outcome(
            outcome.code, f"{which}, cannot be done. {outcome.reason} No step was begun."
        )
    done = "; ".join(goal.in_words() for goal, _ in agenda.made) or "nothing"
    reason = (
        f"{which}{',' * (count > 1)} was not finished. {outcome.reason} Done before that: {done}."
    )
    return Outcome(outcome.code, reason, _steps_done(agenda))
