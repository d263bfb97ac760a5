"""A goal: one step of a plan, with the objects that it is to act on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_perception.scene.plans import Step
from spatio_perception.scene.relations import rests_on

from spatio_policies.interfaces import Outcome

NO_TABLE = Outcome(
    "impossible", "The picture shows no table where the calibration puts it. Has the camera moved?"
)


def unfamiliar(scene: Scene) -> Outcome:
    """Return the refusal for a scene that failed the gate."""
    return Outcome(
        "unfamiliar",
        f"{scene.doubt} What the camera sees cannot be trusted. Mend that, adapt the model to "
        "this table, or override with allow-unfamiliar.".strip(),
    )


@dataclass(frozen=True)
class Goal:
    """``destination`` is what the object goes in or on. With no ``step``, it goes there or is lifted."""

    object: SceneObject
    destination: SceneObject | None
    step: Step | None = None
    anchors: tuple[SceneObject, ...] = ()  # what it goes next to, between or on a side of
    origin: np.ndarray | None = None  # (3,) where it stood when its step began
    is_held: bool = False  # whether it is in the gripper already

    @property
    def skill(self) -> str:
        return self.step.skill if self.step else "put" if self.destination else "lift"

    @property
    def relation(self) -> str | None:
        return self.step.relation if self.step else None

    @property
    def action(self) -> str:
        """ "place" in a container, "stack" on anything else, or else the skill's name."""
        if self.destination is None:
            return self.skill
        return "place" if self.destination.hollow else "stack"

    @property
    def where(self) -> str:
        """Where it is to go in words, such as "in the bowl"."""
        if place := self.destination:
            relation = "in" if place.hollow and place.height > place.width / 6 else "on"
            is_said = self.step is not None and not self.step.in_or_on
            return f"{self.relation if is_said else relation} the {place.label}"
        assert self.step is not None
        return self.step.where(tuple(f"the {anchor.label}" for anchor in self.anchors))

    def in_words(self) -> str:
        thing = f"the {self.object.label}"
        if self.destination or self.step is None:
            return f"{self.action} {thing}" + (f" {self.where}" if self.destination else "")
        return self.step.in_words(thing, tuple(f"the {anchor.label}" for anchor in self.anchors))


def other_objects(scene: Scene, besides: Sequence[SceneObject]) -> list[SceneObject]:
    return [other for other in scene.objects if not any(map(other.is_same, besides))]


def support_of(thing: SceneObject, scene: Scene) -> SceneObject | None:
    """Return what the thing lies in or stands on, or None for the table."""
    return next((one for one in other_objects(scene, [thing]) if rests_on(thing, one)), None)
