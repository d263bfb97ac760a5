"""How far a task plan has got, and which objects its next move is to act on."""

from __future__ import annotations

import copy
import itertools
from dataclasses import replace

from spatio_perception import Scene, SceneObject
from spatio_perception.scene.plans import MAX_STEPS, Referent, Step, TaskPlan
from spatio_perception.scene.selection import Things

from spatio_policies.grounding.assignment import Assign, share_out
from spatio_policies.grounding.binding import Bindings, absent, as_now
from spatio_policies.grounding.goals import Goal
from spatio_policies.grounding.memory import Memory
from spatio_policies.interfaces import Outcome
from spatio_policies.skills import load_skill

# Selectors whose meaning does not shift as the things are moved one by one.
_ABSOLUTE = ("in", "on", "in_or_on", "on_table", "except", "other")

Move = tuple[Goal, SceneObject | None]  # a goal, and its object as it was left


class Agenda:
    """A step for "all" of some things is one move for each. ``max_width`` is the gripper's, in metres."""

    def __init__(self, plan: TaskPlan, max_width: float) -> None:
        self.plan, self._max_width = plan, max_width
        self.bindings, self.memory = Bindings(), Memory()
        self.index = 0  # of the step whose turn it is
        self.made: list[Move] = []
        self.reached: list[Goal] = []  # those moves' goals, and the ones that needed no move
        self._served: list[SceneObject] = []  # the things that this step has moved
        self._begun: Goal | None = None  # the move that is being tried

    def copy(self) -> Agenda:
        twin = copy.copy(self)
        twin.bindings, twin.memory = self.bindings.copy(), self.memory.copy()
        twin.made, twin.reached, twin._served = self.made[:], self.reached[:], self._served[:]
        return twin

    @property
    def step(self) -> Step | None:
        return self.plan.steps[self.index] if self.index < len(self.plan.steps) else None

    def options(self, step: Step, scene: Scene) -> list[Goal] | Outcome:
        """Return each goal that a step may mean, the surest first."""
        things = self._things(step, scene)
        return things if isinstance(things, Outcome) else self._with_places(step, things, scene)

    def _with_places(self, step: Step, things: Things, scene: Scene) -> list[Goal] | Outcome:
        selectors = [selector.relation for one in step.destinations for selector in one.selectors]
        if "other" in selectors and step.object and step.object.kind != "all":
            things = things[:1]
            self.bindings.bind(step.object, things)  # "The other cube" is other than this one.
        places = [self._resolve(one, scene) for one in step.destinations if one.kind != "table"]
        if refusal := next((one for one in places if isinstance(one, Outcome)), None):
            return refusal
        groups = [one for one in places if not isinstance(one, Outcome)]
        choices = list(itertools.product(*groups))
        if len(groups) == 1 and step.destinations[0].kind == "all":
            if len(groups[0]) != 2:
                return Outcome("ambiguous", f'"{step.destinations[0].text}" are not two things.')
            choices = [groups[0]]
        return [self._goal(step, thing, choice) for thing in things for choice in choices]

    def _things(self, step: Step, scene: Scene) -> Things | Outcome:
        assert step.object is not None
        if step.object.kind != "held" or self.bindings.is_bound(step.object):
            return self._resolve(step.object, scene)
        if self.memory.held:
            return (self.memory.held,)
        return Outcome("not_understood", 'Nothing is in the gripper, so say what "it" is.')

    def _resolve(self, referent: Referent, scene: Scene) -> Things | Outcome:
        things = self.bindings.resolve(referent, scene)
        if isinstance(things, Outcome) or referent.kind != "any":
            return things
        return tuple(sorted(things, key=self.bindings.is_taken))

    def _goal(self, step: Step, thing: SceneObject, places: Things) -> Goal:
        begun, held = self._begun, self.memory.held
        origin = begun.origin if begun and begun.object.is_same(thing) else thing.position
        is_held = held is not None and held.is_same(thing)
        if step.relation in ("in", "on") and places:
            return Goal(thing, places[0], step, (), origin, is_held)
        return Goal(thing, None, step, places, origin, is_held)

    def check(self, goal: Goal, scene: Scene) -> Outcome | None:
        return load_skill(goal.skill).check(goal, scene, self._max_width)

    def next_goal(self, scene: Scene) -> Goal | Outcome:
        """Return the next move, why there is none, or "done" if the step needs no more."""
        step = self.step
        assert step is not None and step.object is not None
        self.bindings.question = None
        if step.object.kind == "all":
            goal = self._next_of_all(step, step.object, scene)
            too_many = Outcome(
                "impossible", f"That takes over {MAX_STEPS} moves, which is the most."
            )
            return too_many if isinstance(goal, Goal) and len(self.made) >= MAX_STEPS else goal
        goals = self.options(step, scene)
        if isinstance(goals, Outcome):
            return goals
        verdicts = [self.check(goal, scene) for goal in goals]
        if None in verdicts:
            return goals[verdicts.index(None)]
        for option, verdict in zip(goals, verdicts, strict=True):
            if verdict and verdict.code == "done":
                self._bind(option)
                self.reached.append(option)
                return verdict
        return next(filter(None, verdicts))

    def _next_of_all(self, step: Step, referent: Referent, scene: Scene) -> Goal | Outcome:
        if not self.bindings.is_bound(referent):
            if isinstance(things := self.bindings.resolve(referent, scene), Outcome):
                return things
            self.bindings.bind(referent, things)
        elif (step.relation in ("in", "on") or step.skill == "take_out") and all(
            one.relation in _ABSOLUTE for one in referent.selectors
        ):
            # Moving one thing may have uncovered another. Where it belongs shows if it has been moved.
            more = self.bindings.resolve(referent, scene, afresh=True)
            new = () if isinstance(more, Outcome) else more
            members = self.bindings.members(referent)
            self.bindings.bind(
                referent, [*members, *(t for t in new if not any(map(t.is_same, members)))]
            )
        waiting = [
            t for t in self.bindings.members(referent) if not any(map(t.is_same, self._served))
        ]
        if step.relation == "on" and not step.destinations:
            return self._next_of_stack(step, waiting, scene)
        refusals, hidden = [], None
        for member in sorted(waiting, key=lambda one: -one.top):
            if (thing := as_now(member, scene)) is None:
                hidden = absent(replace(referent, text=f"the {member.label}", selectors=()), scene)
                continue
            if isinstance(goals := self._with_places(step, (thing,), scene), Outcome):
                return goals
            goal = goals[0]
            if any(map(thing.is_same, filter(None, (goal.destination, *goal.anchors)))):
                continue
            if (verdict := self.check(goal, scene)) is None:
                return goal
            refusals += [verdict] * (verdict.code != "done")
        count = len(self._served)
        moved = f"Moved {count} thing{'s' * (count != 1)}." if count else "They are there already."
        return next(iter(refusals), hidden) or Outcome("done", moved)

    def _next_of_stack(
        self, step: Step, waiting: list[SceneObject], scene: Scene
    ) -> Goal | Outcome:
        """The broadest stays where it is, and one that nothing stays on goes last."""
        order = sorted(waiting, key=lambda one: (not one.flat_top, -one.length * one.width))
        if not self._served:
            if len(order) < 2:
                return Outcome("absent", "There is only one such thing, so nothing can be stacked.")
            self._served.append(order.pop(0))
        for member in order:
            thing, base = as_now(member, scene), as_now(self._served[-1], scene)
            if thing is None or base is None:
                label = (self._served[-1] if thing else member).label
                return Outcome("absent", f"Cannot see the {label} any more.")
            goal = self._goal(replace(step, in_or_on=True), thing, (base,))
            if (verdict := self.check(goal, scene)) is None or verdict.code != "done":
                return verdict or goal
            self._served.append(thing)
        return Outcome("done", f"Stacked {len(self._served)} things.")

    def sharing(self, scene: Scene) -> tuple[list[Referent], list[list[Goal]]]:
        """Return the objects that steps name by their names alone, and each one's possible goals."""
        rows: dict[object, tuple[Referent, list[Goal]]] = {}
        for step in self.plan.steps:
            thing = step.object
            if thing is None or thing.selectors or thing.kind not in ("any", "the"):
                continue
            goals = self.options(step, scene)
            verdicts = (
                [] if isinstance(goals, Outcome) else [(g, self.check(g, scene)) for g in goals]
            )
            if usable := [goal for goal, one in verdicts if one is None or one.code == "done"]:
                # Two definite phrases may mean one thing, which then takes one row.
                ids = frozenset(goal.object.id for goal in usable)
                key = ids if thing.kind == "the" and len(ids) == 1 else thing.mention
                rows.setdefault(key, (thing, usable))
        return [thing for thing, _ in rows.values()], [goals for _, goals in rows.values()]

    def share_out(self, scene: Scene, assign: Assign) -> Outcome | None:
        """Choose an object for each "a cube" of several steps, so that every step has its own."""
        referents, options = self.sharing(scene)
        is_open = any(one.kind == "any" for one in referents) or any(goals[1:] for goals in options)
        if len(referents) < 2 or not is_open:
            return None
        if (goals := share_out(options, assign)) is None:
            return Outcome(
                "absent", "There are not enough such things on the table for every move."
            )
        for referent, goal in zip(referents, goals, strict=True):
            self.bindings.bind(referent, [goal.object])
        return None

    def is_followed(self, goal: Goal) -> bool:
        """Return whether another thing is to go to this goal's destination after it."""
        step = self.step
        if not (step and step.object and step.destinations and goal.destination):
            return False
        if step.object.kind == "all":
            return len(self.bindings.members(step.object)) > len(self._served) + 1
        later = self.plan.steps[self.index + 1 :]
        text = step.destinations[0].name
        return any(
            one.relation in ("in", "on") and text in [d.name for d in one.destinations]
            for one in later
        )

    def begin(self, goal: Goal) -> None:
        """Keep to this goal's objects from now on."""
        self._begun = goal
        self._bind(goal)

    def _bind(self, goal: Goal) -> None:
        step, places = self.step, [one for one in (goal.destination, *goal.anchors) if one]
        assert step is not None and step.object is not None
        if step.object.kind != "all":
            self.bindings.bind(step.object, [goal.object])
        for referent, place in zip(step.destinations, places, strict=False):
            if referent.kind == "all":
                self.bindings.bind(referent, places)
            elif referent.kind == "the" or step.object.kind != "all":
                self.bindings.bind(referent, [place])

    def finish_move(self, goal: Goal, moved: SceneObject | None, before: Scene) -> None:
        """``moved`` is the object where it now stands, or None if it has not been set down elsewhere."""
        self.made.append((goal, moved))
        self.reached.append(goal)
        self.memory.held = goal.object if goal.skill == "lift" else None
        if moved:
            self.memory.note(goal, moved, before)
            self.bindings.follow(goal.object, moved)
            others = (one for one in self.bindings.put_away if not one.is_same(goal.object))
            self.bindings.put_away = (*others, *[moved] * bool(goal.destination))
        self._begun = None
        self._served.append(moved or goal.object)
        if not (self.step and self.step.object and self.step.object.kind == "all"):
            self.finish_step()

    def finish_step(self) -> None:
        self.index, self._served, self._begun = self.index + 1, [], None
