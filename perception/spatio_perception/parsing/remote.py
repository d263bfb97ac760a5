"""A parser that asks a chat model. Its reply is data, which is validated before it becomes a plan."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from spatio_perception.language.stopping import calls_for_stop, is_stop
from spatio_perception.language.text import MAX_CHARACTERS, clean_instruction
from spatio_perception.parsing.errors import DeclinedError
from spatio_perception.parsing.parser import (
    STOP,
    STOP_AND_MORE,
    TOO_LONG,
    LocalParser,
    within_limit,
)
from spatio_perception.parsing.referents import Referents
from spatio_perception.scene.plans import MAX_STEPS, RELATIONS, SIDES, Referent, Step, TaskPlan

_BUILT_IN = ("lift", "put", "take_out", "push", "stop")
_MOST_TOKENS = 60 * (MAX_STEPS + 1)
_PROMPT = """\
You turn a request to a one-armed robot at a table into steps. Reply with one JSON object alone:
{{"steps": [{{"skill": ..., "object": ..., "all": ..., "relation": ..., "destination": ...}}], "reason": ""}}

skill is one of {skills}.
- lift picks a thing up and holds it. put picks it up and places it, so it needs no lift before it.
- take_out takes a thing out of or off another, and sets it on the table.
- push slides a thing over the table.
object and destination are short English noun phrases, such as "the red mug", "a lemon" or "the cube
in the bowl". Name a thing again in place of "it". all is true for every thing that object names.
relation is one of {relations}, or null. between takes "A and B" as its destination. A side with a null
destination is a bare direction. put with a null relation sets down what is held.

If the request has a condition, a time, a negation or an action that these steps cannot express, or is
a statement or a question, reply {{"steps": null, "reason": "..."}} and quote the words at fault.

The request, as a JSON string: {request}"""

_Phrase = Annotated[str, Field(pattern=r"\w", max_length=MAX_CHARACTERS)]


class _Step(BaseModel, extra="forbid", strict=True):
    skill: str
    object: _Phrase | None = None
    all: bool = False
    relation: str | None = None
    destination: _Phrase | None = None


class _Reply(BaseModel, extra="forbid"):
    steps: list[_Step] | None
    reason: str | None = None


class EndpointParser:
    """An instruction parser that asks a chat model.

    ``complete`` takes a prompt and a token limit. ``local`` parses the noun phrases of the reply.
    """

    def __init__(self, complete: Callable[[str, int], str], local: LocalParser) -> None:
        self._complete, self._local = complete, local
        self._skills = (*_BUILT_IN, *local.skills)

    def parse(self, instruction: str) -> TaskPlan:
        if calls_for_stop(clean_instruction(instruction)):
            return STOP if is_stop(instruction) else STOP_AND_MORE
        prompt = _PROMPT.format(
            skills=", ".join(self._skills),
            relations=", ".join(RELATIONS),
            request=json.dumps(instruction.strip(), ensure_ascii=False),
        )
        text = re.sub(r"^```(json)?|```$", "", self._complete(prompt, _MOST_TOKENS))
        try:
            reply = _Reply.model_validate_json(text)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))[:60] or "the reply"
            return TaskPlan(reason=f"The parser's reply is no plan ({where}: {problem['msg']}).")
        if not reply.steps:
            reason = " ".join((reply.reason or "It gave no reason.").split())[:MAX_CHARACTERS]
            return TaskPlan(reason=f"The parser declined. {reason}")
        if any(step.skill == "stop" for step in reply.steps):
            return STOP if len(reply.steps) == 1 else STOP_AND_MORE
        if len(reply.steps) > MAX_STEPS:
            return TOO_LONG
        maker = self._local.referent_maker()
        try:
            return within_limit([step for one in reply.steps for step in self._steps(one, maker)])
        except DeclinedError as error:
            return TaskPlan(reason=f"In the parser's reply, {error}")

    def _steps(self, step: _Step, maker: Referents) -> list[Step]:
        if step.skill not in self._skills:
            raise DeclinedError(step.skill, "is an action that the arm has no skill for.")
        if step.relation not in (*RELATIONS, None):
            raise DeclinedError(str(step.relation), "is no place that the skills know.")
        if step.object is None:
            raise DeclinedError(step.skill, "has no object.")
        phrase = step.object.strip().lower()
        if step.all and not re.match(r"(all|both|every\w*|each)\b", phrase):
            phrase = f"all {re.sub('^an? ', '', phrase)}"
        things = [maker.held()] if phrase == "it" else self._local.referents(phrase, maker)
        names = (
            step.destination.split(" and ", step.relation == "between") if step.destination else []
        )
        places = tuple(self._local.referent(name, maker) for name in names)
        if not _is_whole(step, things[0], places):
            words = " ".join(
                filter(None, (step.skill, step.object, step.relation, step.destination))
            )
            raise DeclinedError(words, "is no step that the skills take.")
        together = step.skill == "lift" and len(things) > 1
        return [Step(step.skill, one, step.relation, places, together=together) for one in things]


def _is_whole(step: _Step, thing: Referent, places: tuple[Referent, ...]) -> bool:
    """Return whether the skill has the parts that it needs, and no others."""
    kinds = [place.kind for place in places]
    if thing.kind == "table" or ("table" in kinds and (step.skill, step.relation) != ("put", "on")):
        return False
    if step.skill in ("lift", "take_out") or step.relation is None:
        return not (step.relation or places or step.skill == "push")
    if step.relation == "between":
        return len(places) == 2 or kinds == ["all"]
    is_stack = (step.skill, step.relation, thing.kind) == ("put", "on", "all")
    return "all" not in kinds and bool(places or step.relation in SIDES or is_stack)
