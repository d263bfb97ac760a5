"""From actions to the steps of a plan. A grasp and the placing that follows it are one step."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from spatio_perception.parsing.actions import Action, goals_among, split_places
from spatio_perception.parsing.errors import DeclinedError, fault
from spatio_perception.parsing.places import Place
from spatio_perception.parsing.referents import Referents, is_plural_pronoun, is_pronoun, is_table
from spatio_perception.parsing.tags import CONTAINER
from spatio_perception.scene.plans import RELATIONS, SIDES, Referent, Step

_NO_SKILL = "is an action that the arm has no skill for."
_UP = {"up", "upwards", "upward", "higher"}
_IDLE_PARTICLES = {"down", "back", "away", "over", "across", "up"}  # beside a destination
_NEEDS_PARTICLE = {"pull", "scoop", "fish", "tug"}


class StepBuilder:
    """Builds a plan's steps from one sentence's actions, in order."""

    def __init__(self, is_word: Callable[[str], bool]) -> None:
        self._referents = Referents(is_word)
        self._steps: list[Step] = []
        self._grasped: list[Step] = []  # steps that a later placing of their objects replaces
        self._focus: list[Referent] = []  # what "it" and "them" stand for
        self._found: tuple[Action, Referent] | None = None  # looked for, and not used yet
        self._place: Referent | None = None  # the last destination, for "there"
        self._hover: tuple[Action, list[Place]] | None = None  # where the held thing was taken

    def build(self, actions: Sequence[Action]) -> list[Step]:
        for action, following in pairwise([*actions, None]):
            assert action is not None
            self._add(action, following)
        if self._hover:
            raise DeclinedError(self._hover[0].text, "is a motion that no skill makes by itself.")
        self._check_found_was_used()
        return self._steps + self._grasped

    def _add(self, action: Action, following: Action | None) -> None:
        is_topic = action.verb is None and following and following.verb and _refers_back(following)
        if action.kind == "look" or (is_topic and not self._steps):
            self._look(action)
        elif (
            not action.objects
            and action.verb in ("move", "go", "come")
            and not self._places_it(action)
        ):
            places = [
                replace(one, relation="to") if one.relation == "over" else one
                for one in action.places
            ]
            self._hover = (action, places) if self._grasped or not following else None
        elif action.kind in ("lift", "take_out") and not _is_placing(action, following):
            self._grasp(action)
        elif action.kind in ("put", "push", "lift", "take_out"):
            self._move(action)
        else:
            own, goals = self._split(action)
            self._append(
                [self._step(action.kind, one, goals) for one in self._objects(action, own)]
            )

    def _places_it(self, action: Action) -> bool:
        return bool(self._grasped) and any(
            one.anchors and one.relation != "over" for one in action.places
        )

    def _look(self, action: Action) -> None:
        named = action.objects or [(one.anchors[0], []) for one in action.places if one.anchors]
        if len(named) != 1:
            raise DeclinedError(action.text, _NO_SKILL)
        name, places = named[0]
        if self._grasped:
            self._hover = action, [Place("to", "to", anchors=(name,)), *places]
            return
        self._check_found_was_used()
        self._focus = [self._referents.one(name, places)]
        self._referents.it = self._place = self._focus[0]
        self._found = action, self._focus[0]

    def _check_found_was_used(self) -> None:
        used = [one for step in (*self._steps, *self._grasped) for one in step.referents]
        if self._found and not any(_is_same(one, self._found[1]) for one in used):
            action = self._found[0]
            why = _NO_SKILL if action.verb else "says nothing to do."
            raise DeclinedError(action.text, why)

    def _objects(self, action: Action, own: list[Place]) -> list[Referent]:
        """Return the referents that an action applies to, with pronouns resolved.

        ``own`` is the last object's places. A source among them applies to all the objects.
        """
        if _refers_back(action):
            if any(
                not (one.anchors and is_table(one.anchors[0]))
                and one.relation not in ("from", "out")
                for one in own
            ):
                raise DeclinedError(own[0].text, "has no part in what is asked.")
            name = action.objects[0][0] if action.objects else None
            earlier = {step.object for step in self._steps}
            if name and is_plural_pronoun(name):
                is_one = len(self._focus) == 1 and self._focus[0].kind != "all"
                is_unclear = not self._focus or (is_one and len(earlier) > 1 and not self._grasped)
            else:
                is_unclear = len(self._focus) > 1 and name is not None
            if is_unclear:
                raise DeclinedError(
                    name.text if name else action.text, "does not say which things."
                )
            self._focus = self._focus or [self._referents.held()]
            return self._focus
        shared = [one for one in own if one.relation in ("from", "out")]
        named = [(name, places or shared) for name, places in action.objects[:-1]]
        objects = [
            one
            for name, places in (*named, (action.objects[-1][0], own))
            for one in self._referents.each(name, places)
        ]
        if table := next((one for one in objects if one.kind == "table"), None):
            raise DeclinedError(table.text, "cannot be moved.")
        held = [step.object for step in self._grasped if step.object]
        if len(held) == len(objects) == 1 and _is_same(objects[0], held[0]):
            objects = held
        self._focus = objects
        return objects

    def _grasp(self, action: Action) -> None:
        own = [*(action.last_places if action.objects else []), *action.places]
        if any(
            one.relation == "over" and one.anchors and not is_table(one.anchors[0]) for one in own
        ):
            self._objects(action, [])
            self._hover = action, [replace(own[0], relation="to"), *own[1:]]
            return
        loose = {one.words for one in own if one.relation == "out" and not one.anchors}
        own = [one for one in own if one.relation != "over" and one.words not in loose]
        particles = action.particles | loose
        sources = [one for one in own if one.relation in ("from", "out") and one.anchors]
        from_table = any(is_table(one.anchors[0]) for one in sources)
        is_taken_out = action.kind == "take_out" or bool(particles & {"out", "off"})
        is_taken_out |= any(
            one.relation == "out" or action.verb in ("take", "pull") for one in sources
        )
        if action.kind == "take_out" and from_table:
            raise DeclinedError(action.text, "does not say where it is to go.")
        extra = particles - _UP - {"out", "off"} - ({"down", "away"} if sources else set())
        if extra or (action.verb in _NEEDS_PARTICLE and not (particles or sources)):
            raise DeclinedError(action.text, _NO_SKILL)
        if action.verb == "keep" and not (self._grasped and _refers_back(action)):
            raise DeclinedError(action.text, _NO_SKILL)
        self._hold(
            self._objects(action, own), "take_out" if is_taken_out and not from_table else "lift"
        )

    def _hold(self, objects: list[Referent], skill: str) -> None:
        if (
            objects != [step.object for step in self._grasped]
            or self._grasped[0].skill == "take_out"
        ):
            self._append([])
        self._grasped = [
            Step(skill, one, together=skill == "lift" and number > 0)
            for number, one in enumerate(objects)
        ]
        self._referents.it = objects[-1]

    def _split(self, action: Action) -> tuple[list[Place], list[Place]]:
        name = action.objects[-1][0] if action.objects else None
        if (
            name
            and goals_among(action.places)
            and not any(one.is_goal for one in action.last_places)
        ):
            own, goals = split_places(None, action.places)
            return [*action.last_places, *own], goals
        own, goals = split_places(name, action.last_places)
        return [*own, *(action.places if name else [])], goals

    def _move(self, action: Action) -> None:
        own, goals = self._split(action)
        if action.kind == "put" and not goals and action.verb not in ("stack", "pile"):
            is_out = any(one.relation in ("from", "out") for one in own) or action.particles & {
                "out",
                "off",
            }
            if action.verb in ("move", "bring", "go", "come") and (
                action.particles & _UP or is_out
            ):
                self._grasp(replace(action, verb="take"))
                return
        earlier = self._referents.it
        objects = self._objects(action, own)
        if goals and goals[0].relation == "over":
            self._hover = action, [replace(goals[0], relation="to"), *goals[1:]]
            self._hold(objects, "lift")
            return
        is_back = not goals or not (goals[0].anchors or goals[0].relation in SIDES)
        if self._hover and is_back:
            goals = self._hover[1]
        self._hover = None
        # "It" cannot be the thing that is being moved, so it is then the last destination.
        is_moved = earlier in objects or (goals and self._went_in(goals[0]))
        self._referents.it = self._place if is_moved else earlier
        if action.kind == "push" and (not action.objects or "down" in action.particles):
            raise DeclinedError(action.text, _NO_SKILL)
        if goals:
            if extra := action.particles - _IDLE_PARTICLES - {"on", "in"}:
                raise fault(" ".join(sorted(extra)), "detail")
            skill = "push" if action.kind == "push" else "put"
            steps = [self._step(skill, one, goals) for one in objects]
        else:
            steps = self._with_no_place(action, objects)
        self._append(steps)
        self._referents.it = objects[-1]

    def _went_in(self, goal: Place) -> bool:
        return goal.relation == "in" and bool(self._steps) and self._steps[-1].relation == "in"

    def _with_no_place(self, action: Action, objects: list[Referent]) -> list[Step]:
        if action.verb in ("stack", "pile"):
            if any(one.relation == "holding" for thing in objects for one in thing.selectors):
                raise DeclinedError(action.text, "asks for an order. Say each step of it.")
            if len(objects) == 1 and objects[0].kind == "all":
                return [Step("put", objects[0], "on")]
            if len(objects) > 1 and all(one.kind != "all" for one in objects):
                return [Step("put", top, "on", (base,)) for base, top in pairwise(objects[::-1])]
        lets_go = action.verb in ("drop", "release") or action.particles & {"down", "back"}
        if action.kind != "put" or action.verb in ("move", "shift") or not lets_go:
            raise DeclinedError(action.text, "does not say where it is to go.")
        if action.verb == "lay" and not (self._grasped or _refers_back(action)):
            raise DeclinedError(action.text, _NO_SKILL)
        relation = "back" if "back" in action.particles else None
        last = self._steps[-1] if self._steps and not self._grasped else None
        if last and last.object in objects and last.skill == "put" and relation is None:
            return []  # as in "carry it to the bowl and let go"
        if last and last.object in objects:
            raise DeclinedError(action.text, "does not say where it is to go.")
        if self._grasped and self._grasped[0].skill == "take_out" and relation is None:
            return [Step("take_out", one) for one in objects]
        self._append([])
        return [Step("put", one, relation) for one in objects]

    def _step(self, skill: str, thing: Referent, goals: list[Place]) -> Step:
        if not goals:
            return Step(skill, thing)
        goal, *following = goals
        relation = {"nearest": "next_to", "towards": "next_to", "itself": "there"}.get(
            goal.relation, goal.relation
        )
        if relation in SIDES and not goal.anchors and not following:
            return Step(skill, thing, relation, distance=goal.distance)
        if not goal.anchors:
            place = self._place if relation == "there" else self._referents.it or self._place
            if (
                following
                or place is None
                or place == thing
                or relation not in ("there", "in", "on")
            ):
                raise DeclinedError(goal.text, "does not say where.")
            before = next((one for one in self._steps[::-1] if place in one.destinations), None)
            if relation == "there" and before:
                return replace(before, skill=skill, object=thing)
            return Step(
                skill,
                thing,
                "in" if relation == "there" else relation,
                (place,),
                in_or_on=relation == "there",
            )
        anchors = self._referents.anchors(goal, following)
        is_pair = len(anchors) == 2 or anchors[0].kind == "all"
        if anchors[0].kind == "table" and relation in ("in", "on", "to"):
            was_taken_out = any(one.relation == "in_or_on" for one in thing.selectors)
            is_taken_out = was_taken_out or any(one.skill == "take_out" for one in self._grasped)
            return Step("take_out", thing) if is_taken_out else Step(skill, thing, "on", anchors)
        if (
            relation == "region"
            or anchors[0].kind == "table"
            or (relation == "between" and not is_pair)
        ):
            raise DeclinedError(goal.text, "is no place that the skills know.")
        if anchors[0].kind == "all" and relation not in ("between", "middle_of"):
            raise DeclinedError(goal.text, "is more than one place.")
        self._place = anchors[-1]
        if relation == "middle_of" and is_pair:
            relation = "between"
        if relation == "to" and skill == "push":
            relation = "next_to"
        if relation in ("to", "middle_of"):
            relation = "in" if goal.anchors[0].tag == CONTAINER else "on"
            return Step(skill, thing, relation, anchors, in_or_on=True)
        if relation not in RELATIONS:
            raise DeclinedError(goal.text, "is no place that the skills know.")
        return Step(skill, thing, relation, anchors)

    def _append(self, steps: list[Step]) -> None:
        """Add steps to the plan, after any pending grasp that they do not take over."""
        self._steps += [
            one for one in self._grasped if not any(_absorbs(step, one) for step in steps)
        ]
        last = self._steps[-1] if self._steps else None
        # "Take it to the bowl and put it in the bowl" is one move.
        if last and last.in_or_on and [_mentions(one) for one in steps] == [_mentions(last)]:
            self._steps.pop()
        self._steps += steps
        self._grasped = []


def _mentions(step: Step) -> list[int]:
    return [one.mention for one in (step.object, *step.destinations) if one]


def _absorbs(step: Step, grasp: Step) -> bool:
    """Return whether a step does all that an earlier lift, or a taking out, was for."""
    if step.object is None or step.object != grasp.object or step.skill not in ("put", "take_out"):
        return False
    sources = {one.mention for selector in step.object.selectors for one in selector.anchors}
    goes_back = (
        step.relation in ("in", "on")
        and step.destinations[:1]
        and step.destinations[0].mention in sources
    )
    is_shift = step.relation in SIDES and not step.destinations
    return grasp.skill == "lift" or not (goes_back or is_shift)


def _refers_back(action: Action) -> bool:
    return not action.objects or (len(action.objects) == 1 and is_pronoun(action.objects[0][0]))


def _is_placing(action: Action, following: Action | None) -> bool:
    """Return whether a verb of grasping also says where to, as in "take the cube to the bowl"."""
    goals = [one for one in goals_among(action.last_places) if one.relation != "over"]
    goals = [
        one for one in goals if not (one.anchors and is_table(one.anchors[0]) and not one.is_goal)
    ]
    if any(one.is_goal for one in (*goals, *action.places)):
        return True
    if _refers_back(action):
        return bool(goals)
    is_placed_next = following is not None and _refers_back(following)
    is_inside = any(one.relation in ("in", "on") and one.anchors for one in goals)
    return action.verb == "get" and is_inside and not (is_placed_next or action.particles & _UP)


def _is_same(later: Referent, earlier: Referent) -> bool:
    """Return whether ``later`` names the same thing as ``earlier``, perhaps in fewer words."""

    def words(referent: Referent) -> set[str]:
        return set(re.sub("^(the|a|my|that|this) ", "", referent.name).split())

    is_shorter = later.kind == "the" and not later.selectors and words(later) <= words(earlier)
    return later.mention == earlier.mention or later.text == earlier.text or is_shorter
