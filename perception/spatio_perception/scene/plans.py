"""A task plan: what an instruction asks for, step by step, with its things still only named."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

MAX_STEPS = 50
SKILL_GROUP = "spatio.skills"  # of the entry points
# Left, right, in front and behind are as the camera sees them.
SIDES = ("left_of", "right_of", "in_front_of", "behind")
RELATIONS = ("in", "on", "next_to", *SIDES, "between")
_DIRECTIONS = dict(
    zip(
        SIDES,
        ("to the left", "to the right", "towards the camera", "away from the camera"),
        strict=True,
    )
)


@dataclass(frozen=True)
class Selector:
    """Narrows down the things of one name, by their place or their size."""

    relation: str
    anchors: tuple[Referent, ...] = ()


@dataclass(frozen=True)
class Referent:
    """The words for a thing. Referents with one ``mention`` mean the same thing, as "it" does."""

    text: str
    name: str  # the part that is looked for, and a key of ``Scene.matches``
    mention: int = 0
    # "the" is exactly one thing, "any" is whichever suits, and "all" is every one that fits.
    # "held" is what the gripper has from an earlier instruction, and "table" is the table itself.
    kind: Literal["the", "any", "all", "held", "table"] = "the"
    selectors: tuple[Selector, ...] = ()
    count: int | None = None  # how many there must be, as for "both"

    @property
    def is_looked_for(self) -> bool:
        return self.kind not in ("held", "table")

    def parts(self) -> Iterator[Referent]:
        """Yield itself, and every referent that it is placed by."""
        yield self
        for selector in self.selectors:
            for anchor in selector.anchors:
                yield from anchor.parts()


@dataclass(frozen=True)
class Step:
    """``relation`` is one of ``RELATIONS``, "back" for where it was picked up, or None.

    A side with no destination is a bare direction. "on" with none stacks all of the things.
    """

    skill: str
    object: Referent | None = None
    relation: str | None = None
    destinations: tuple[Referent, ...] = ()
    distance: float | None = None  # metres, in a bare direction
    in_or_on: bool = False  # whether the words leave that to the destination, as "to" does
    together: bool = False  # whether it is to be done along with the step before

    @property
    def referents(self) -> list[Referent]:
        own = filter(None, (self.object, *self.destinations))
        return [part for referent in own for part in referent.parts()]

    def where(self, places: tuple[str, ...] = ()) -> str:
        """Return where its object goes, in words. ``places`` stand in for the instruction's phrases."""
        place = " and ".join(places or [one.text for one in self.destinations])
        if self.relation in SIDES and not place:
            far = f"{self.distance * 100:g} cm " if self.distance else ""
            return far + _DIRECTIONS[str(self.relation)]
        if self.relation is None:
            return {"take_out": "on the table", "put": "down"}.get(self.skill, "")
        return f"{self.relation.replace('_', ' ')} {place}".strip()

    def in_words(self, thing: str = "", places: tuple[str, ...] = ()) -> str:
        """Return it as a command. ``thing`` stands in for the instruction's phrase."""
        thing, where = thing or (self.object.text if self.object else ""), self.where(places)
        if self.skill == "take_out":
            return f"take {thing} and set it {where}"
        if where == "on":
            return f"stack {thing}"
        is_shifted = self.skill == "put" and self.relation in SIDES and not self.destinations
        verb = "move" if is_shifted else self.skill.replace("_", " ")
        return " ".join(filter(None, (verb, thing, where)))


@dataclass(frozen=True)
class TaskPlan:
    """With no steps, the instruction is declined, and ``reason`` quotes the words at fault."""

    steps: tuple[Step, ...] = ()
    reason: str = ""

    @property
    def referents(self) -> list[Referent]:
        """Each that is looked for in the picture."""
        return [one for step in self.steps for one in step.referents if one.is_looked_for]

    def in_words(self) -> str:
        if not self.steps:
            return self.reason
        return f"The plan is to {', and then '.join(step.in_words() for step in self.steps)}."
