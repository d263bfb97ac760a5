"""Spatial questions about one picture of a table, with the simulator's answers."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from spatio_perception.language.grammar import expand, pick, plural
from spatio_perception.language.questions import QUESTIONS

from spatio_sim.tasks.phrasings import PHRASINGS, describe
from spatio_sim.world.catalogue import CONTAINERS, SHAPE_COLOURS, SHAPES, Item, sample_item
from spatio_sim.world.layout import Layout, Region, sample_layout
from spatio_sim.world.world import World

# What is scored, and the topics that each is asked under.
KINDS = {
    "nearer or farther": ("depth",),
    "left or right": ("side",),
    "count": ("count",),
    "distance": ("distance", "range"),
    "size": ("width",),
}
TOPICS = tuple(itertools.chain(*KINDS.values()))
_TABLE = Region(0.11, 0.29, 1.2)
_MARGIN = 0.04  # metres. A person could not call a smaller difference from one picture.
_IN_VIEW = 0.5


@dataclass(frozen=True)
class Question:
    topic: str
    text: str
    truth: str | float  # a word, a count, or centimetres

    @property
    def answer(self) -> str:
        """The true answer, worded as a model is taught to give it."""
        return f"{self.truth:.0f} cm" if isinstance(self.truth, float) else str(self.truth)


Fact = tuple[str, str, str, str | float]  # the topic, one or two phrases, and the truth


def sample_question_layout(rng: np.random.Generator) -> Layout:
    """Return a random layout of three to seven small objects and one or two containers.

    Any of the objects may be alike.
    """
    shares = rng.dirichlet([2] * len(SHAPES))
    kinds = [
        *rng.choice(SHAPES, rng.integers(3, 8), p=shares),
        *rng.permutation(CONTAINERS)[: rng.integers(1, 3)],
    ]
    return sample_layout(rng, [sample_item(rng, str(kind)) for kind in kinds], region=_TABLE)


def sample_questions(
    world: World, rng: np.random.Generator, phrasing: str, each: int
) -> list[Question]:
    """Return up to ``each`` questions of every kind, about visible objects with unique names."""
    items = world.layout.items
    in_view = [item for index, item in enumerate(items) if world.visible_share(index) >= _IN_VIEW]
    names = Counter(item.name for item in items)
    named = {describe(rng, item, items): item for item in in_view if names[item.name] == 1}
    facts = [*_counts(rng, items, in_view), *_measures(world.layout, named)]
    templates = QUESTIONS if phrasing == "training" else PHRASINGS[phrasing]
    questions = []
    for topics in KINDS.values():
        # Topics take turns, although there are far more pairs of things than things.
        pools = [[fact for fact in facts if fact[0] == topic] for topic in topics]
        shuffled = [[pool[row] for row in rng.permutation(len(pool))] for pool in pools]
        for topic, first, second, truth in [
            *filter(None, itertools.chain(*itertools.zip_longest(*shuffled)))
        ][:each]:
            text = expand(rng, pick(rng, templates[topic]))
            text = text.format(
                o=first, p=first, d=second, u=pick(rng, ("centimetres", "centimeters", "cm"))
            )
            questions.append(
                Question(topic, f"{text[0].upper()}{text[1:]}{'.' * text[-1].isalpha()}", truth)
            )
    return questions


def _counts(
    rng: np.random.Generator, items: Sequence[Item], in_view: Sequence[Item]
) -> Iterator[Fact]:
    """Yield counts of objects by kind, by colour and by both, unless one of them is hidden."""
    some = pick(rng, items)
    groups = [("", kind) for kind in SHAPES]
    groups += [
        (pick(rng, items).colour, ""),
        (pick(rng, SHAPE_COLOURS), ""),
        (some.colour, some.kind),
    ]
    for colour, kind in dict.fromkeys(groups):
        fitting = [
            item for item in items if colour in ("", item.colour) and kind in ("", item.kind)
        ]
        if all(item in in_view for item in fitting):
            yield "count", f"{colour} {plural(kind or 'object')}".strip(), "", len(fitting)


def _measures(layout: Layout, named: dict[str, Item]) -> Iterator[Fact]:
    """Yield the named objects' widths, distances and relative positions.

    Lengths are in centimetres, and distances are between centres. Left and right are the picture's.
    """
    optical = {
        name: layout.camera.pose.inverse().apply(item.position) for name, item in named.items()
    }
    for name, item in named.items():
        yield "width", name, "", 100 * item.width
        yield "range", name, "", 100 * float(np.linalg.norm(optical[name]))
    for (first, a), (second, b) in itertools.permutations(optical.items(), 2):
        yield "distance", first, second, 100 * float(np.linalg.norm(a - b))
        if abs(deeper := np.linalg.norm(a) - np.linalg.norm(b)) > _MARGIN:
            yield "depth", first, second, "farther" if deeper > 0 else "nearer"
        if abs(across := a[0] - b[0]) > _MARGIN and across * (a[0] / a[2] - b[0] / b[2]) > 0:
            yield "side", first, second, "right" if across > 0 else "left"
