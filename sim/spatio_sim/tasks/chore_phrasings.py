"""How the chores task words its steps. The benchmark's phrasings and those for tuning share no verb."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from spatio_perception.language.grammar import expand

from spatio_sim.tasks.chore_judge import Chore
from spatio_sim.world.catalogue import Item

_WHERE = {
    "in": "(in|into|inside) {0}",
    "on": "(on|onto) {0}",
    "next_to": "(next to|beside) {0}",
    "left_of": "(to the left of|left of) {0}",
    "right_of": "(to the right of|right of) {0}",
    "in_front_of": "in front of {0}",
    "behind": "behind {0}",
    "between": "between {0} and {1}",
}
_WAYS = {
    "left_of": "(to the left|left)",
    "right_of": "(to the right|right)",
    "in_front_of": "(forward|towards the camera)",
    "behind": "(backwards|to the back)",
}
_VALIDATION = {
    "put": "(put|set) {o} {where}",
    "shift": "shift {o} {where}",
    "push": "slide {o} {where}",
    "take_out": "get {o} {out} {source}",
    "lift": "(grab|raise) {o}",
    "down": "set {o} down",
    "then": "(, then|; next,|, and)",
    "whole": "(|now )",
}
_HELD_OUT = {
    "put": "(place|move|bring) {o} {where}",
    "shift": "move {o} {where}",
    "push": "(push|nudge) {o} {where}",
    "take_out": "(take {o} {out}|remove {o} from) {source}",
    "lift": "(pick up|lift) {o}",
    "down": "lay {o} down",
    "then": "(. Then| and then|. After that,|;)",
    "whole": "(|please |first |could you )",
}


def word_chores(
    rng: np.random.Generator, phrasing: str, chores: Sequence[Chore], items: Sequence[Item]
) -> str:
    """Return the chores as an instruction.

    An object that the step before has moved is called "it" half of the time.
    """
    templates = _HELD_OUT if phrasing == "held-out" else _VALIDATION
    names, clauses = [f"the {item.name}" for item in items], []
    for number, chore in enumerate(chores):
        is_same = number > 0 and chores[number - 1].object == chore.object
        form, where = chore.skill, ""
        if chore.places:
            where = _WHERE[str(chore.relation)].format(*(names[one] for one in chore.places))
        elif chore.relation:
            form, where = "shift" if chore.skill == "put" else form, _WAYS[chore.relation]
        elif chore.skill == "put":
            form = "down"
        clauses.append(
            templates[form].format(
                o="it" if is_same and rng.random() < 0.5 else names[chore.object],
                where=where,
                out="out of" if items[0].kind == "bowl" else "off",
                source=names[0],
            )
        )
    return expand(rng, templates["whole"] + f"{templates['then']} ".join(clauses))
