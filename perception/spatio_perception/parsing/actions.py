"""Joining clauses into actions: one verb, its objects, and where they are to go."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from spatio_perception.parsing.chunks import Chunk
from spatio_perception.parsing.clauses import Clause
from spatio_perception.parsing.errors import DeclinedError, fault
from spatio_perception.parsing.places import Place
from spatio_perception.parsing.referents import is_pronoun, is_table
from spatio_perception.parsing.verbs import KIND_OF, main_verb
from spatio_perception.scene.plans import RELATIONS, SIDES

_GOALS = (*RELATIONS, "to", "towards", "over", "middle_of", "nearest", "there", "itself", "region")
_BEING = {"is", "are", "was", "were"}
_ASKING = {*"sure ensure see needed where what want need place spot".split()}


@dataclass
class Action:
    """A verb with its objects and places.

    ``verb`` is None if no verb was said. Each object is a name with the places that follow it.
    """

    verb: str | None
    text: str
    particles: set[str] = field(default_factory=set)
    objects: list[tuple[Chunk, list[Place]]] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)  # that follow no name

    @property
    def kind(self) -> str:
        return "put" if self.verb is None else KIND_OF.get(self.verb, self.verb)

    @property
    def last_places(self) -> list[Place]:
        return self.objects[-1][1] if self.objects else self.places

    @property
    def is_open(self) -> bool:
        """Whether it has yet to say where its objects are to go."""
        goals = goals_among([*self.places, *self.last_places])
        return not any(self.kind in ("put", "push") or place.is_goal for place in goals)


def goals_among(places: Sequence[Place]) -> list[Place]:
    return [place for place in places if place.relation in _GOALS and not place.describes]


def actions_of(clauses: Sequence[Clause], added: Collection[str]) -> list[Action]:
    """Join clauses into actions. ``added`` holds the names of plug-in skills."""
    actions: list[Action] = []
    fronted: list[Place] = []
    for clause in clauses:
        last = actions[-1] if actions else None
        places = [*fronted, *clause.fronted]
        fronted = []
        if "air" in clause.fillers and not clause.places and clause.verb in ([], ["ends", "up"]):
            _check_is_request(clause)
            action = Action("lift", clause.text)  # as in "the cube should be in the air"
        elif clause.verb:
            action = _action(clause, added)
            if (
                last
                and last.kind == "lift"
                and len(actions) == 1
                and not last.objects
                and clause.name
            ):
                places = [*actions.pop().places, *places]  # as in "grasp and lift the cube"
        elif clause.name and last and last.is_open and last.objects and not clause.starts_afresh:
            action = actions.pop()
            action.text += f" and {clause.text}"
            action.particles |= set(clause.particles)
        elif clause.name and last and last.objects and not clause.places and _is_also(clause):
            goal = split_places(last.objects[-1][0], last.last_places)[1]
            actions.append(Action(last.verb, clause.text, set(), [(clause.name, goal)]))
            continue
        elif clause.name:
            _check_is_request(clause)
            carried = (
                last.verb if last and (last.kind in ("put", "push") or not clause.places) else None
            )
            action = Action(carried, clause.text, set(clause.particles))
            # In "put the cube on the left and the ball in the bowl", the cube may only be there.
            for place in last.last_places[-1:] if last else ():
                is_side = place.is_bare and place.words.startswith("on the")
                if is_side and not all(one.is_bare for one in clause.places):
                    raise DeclinedError(place.text, "can be read in two ways.")
        elif last and last.is_open and not clause.starts_afresh and not clause.particles:
            last.last_places.extend(places)
            continue
        elif last and last.kind in ("put", "push") and "then" in clause.lead and places:
            action = Action(last.verb, clause.text)
        elif places and not clause.particles and (last is None or clause.starts_afresh):
            fronted = places
            continue
        elif last and places and all(place.relation == "except" for place in places):
            last.last_places.extend(places)
            continue
        else:
            raise DeclinedError(clause.text, "has no part in what is asked.")
        if clause.name:
            action.objects.append((clause.name, list(clause.places)))
        action.places += places + ([] if clause.name else clause.places)
        actions.append(action)
    if fronted:
        raise DeclinedError(fronted[0].text, "has no part in what is asked.")
    return actions


def _action(clause: Clause, added: Collection[str]) -> Action:
    whole = "_".join([*clause.verb, *clause.particles])
    if whole in added:
        return Action(whole, clause.text)
    verb = main_verb(clause.verb, added)
    if verb is None:
        words = " ".join([*clause.verb, *clause.particles])
        raise DeclinedError(words, "is an action that the arm has no skill for.")
    particles = {*clause.particles, *({"up", "down"} & set(clause.verb))}
    return Action(verb, clause.text, particles)


def _is_also(clause: Clause) -> bool:
    return not {"too", "also", "well"}.isdisjoint([*clause.lead, *clause.fillers])


def _check_is_request(clause: Clause) -> None:
    """Decline a clause with no verb if it is a statement or a question.

    "The cube is in the bowl" must not be taken for "the cube in the bowl".
    """
    words = {*clause.lead, *clause.fillers}
    is_being = _BEING & set(clause.fillers) or any(
        one.words.split()[0] in _BEING for one in clause.places
    )
    if is_being and words.isdisjoint({*_ASKING, "be"}):
        raise fault(clause.text, "statement")
    if clause.fillers == ["?"] and not clause.lead:
        raise fault(f"{clause.text}?", "question")


def split_places(name: Chunk | None, places: Sequence[Place]) -> tuple[list[Place], list[Place]]:
    """Return the places that say where a thing is, and those that say where it is to go."""
    excepted = [place for place in places if place.relation == "except"]
    places = [place for place in places if place.relation != "except"]
    # In "with the pen in it", the last two words belong to the first.
    skipped = [
        b for a, b in itertools.pairwise(places) if a.relation == "holding" and not b.anchors
    ]
    goals = [one for one in goals_among(places) if not any(one is other for other in skipped)]
    named = [one for one in goals if not _is_on_table(one)]
    if len(named) < len(goals) and named:
        # The table adds nothing beside another place, as in "on the table behind the cup".
        first = places.index(named[0])
        keeps = (
            name is not None and not is_pronoun(name) and named[0].relation in ("in", "on", "to")
        )
        places = [
            one for at, one in enumerate(places) if not _is_on_table(one) or (keeps and at < first)
        ]
        goals = named
    if not goals:
        return [*places, *excepted], []
    chosen = next((one for one in goals if one.is_goal), None) or _weak_goal(name, goals)
    at = next(at for at, one in enumerate(places) if one is chosen)
    sources = [one for one in places[at:] if one.relation in ("from", "out")]
    return [*places[:at], *sources, *excepted], [one for one in places[at:] if one not in sources]


def _is_on_table(place: Place) -> bool:
    return (
        place.relation in ("in", "on", "to")
        and len(place.anchors) == 1
        and is_table(place.anchors[0])
    )


def _weak_goal(name: Chunk | None, goals: Sequence[Place]) -> Place:
    """Choose the destination among places that could each also say where the object is now.

    In "the cube on the plate in the bowl", it is "in the bowl".
    """
    first = goals[0]
    if name is None or is_pronoun(name) or len(goals) == 1:
        return first
    holders = [one for one in goals[1:] if one.relation in ("in", "on") and one.anchors]
    if holders:
        return holders[0]
    if first.relation in ("in", "on"):
        return first
    if first.is_bare or first.relation == "nearest":
        return goals[1]
    if goals[1].is_bare and goals[1].relation in (*SIDES, "middle"):
        return first
    raise DeclinedError(f"{first.text} {goals[1].text}", 'can be read in two ways. Add "that is".')
