"""Pictures of tables, with questions and the simulator's answers. No benchmark has their streams."""

from __future__ import annotations

import itertools
from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from spatio_perception import Visuals
from spatio_perception.geometry.point_pairs import choose_pair, clear_points, ranges_of
from spatio_perception.language.grammar import pick, plural
from spatio_perception.language.point_questions import TEMPLATES, as_sentence, word
from spatio_perception.language.questions import QUESTIONS
from spatio_robot import SO101, Camera
from spatio_sim.datasets.life_size import sample_views
from spatio_sim.datasets.questions import Question, sample_question_layout, sample_questions
from spatio_sim.datasets.training_data import stream
from spatio_sim.tasks.everyday import has_its_own_name, sample_everyday_layout, shuffled_items
from spatio_sim.tasks.hard import harden
from spatio_sim.world.layout import Layout, arrange
from spatio_sim.world.world import World

_SMALL_STREAM, _EVERYDAY_STREAM, _POINT_STREAM = 10, 31, 32
_IN_VIEW = 0.5  # the share of a thing that must show for it to be asked about
_EACH = 2  # questions of a kind about an everyday table
_CANDIDATES = 256  # points, of which two are marked
_ONE_COLOUR = ("red", "green", "blue", "yellow", "orange", "white", "black")


class Quiz(NamedTuple):
    image: np.ndarray  # (H, W, 3) uint8 RGB
    questions: list[Question]
    camera: Camera | None = None  # the calibration, which an answerer may be given

    @property
    def visuals(self) -> Visuals:
        return Visuals([self.image], cameras=[self.camera] if self.camera else ())


def small_quiz(number: int, each: int = 1) -> Quiz:
    """Ask about the five plain shapes. Two tables in three are hard.

    One question, on colour, is of a sort that a closed-vocabulary module was not taught.
    """
    rng = stream(0, _SMALL_STREAM, number)
    layout = sample_question_layout(rng)
    with closing(World(harden(layout, rng, 0) if number % 3 else layout)) as world:
        questions, items = sample_questions(world, rng, "training", each), world.layout.items
        if world.visible_share(len(layout.items) - 1) > _IN_VIEW:
            container = items[len(layout.items) - 1]
            text = f"What colour is the {container.kind}?"
            questions.append(Question("colour", text, container.colour))
        return Quiz(world.photograph(), questions)


def everyday_layout(rng: np.random.Generator) -> Layout:
    """Return a table of the built-in everyday objects, each with a name of its own."""
    return sample_everyday_layout(rng, SO101, None, None)


@lru_cache(maxsize=64)  # Each answerer is asked about the same tables in turn.
def everyday_quiz(number: int) -> Quiz:
    """Ask about places, lengths, counts and colours. One thing may be there up to three times."""
    rng = stream(0, _EVERYDAY_STREAM, number)
    layout = everyday_layout(rng)
    items = [*layout.items, *layout.items[:1] * int(rng.integers(3))]
    layout = replace(layout, items=tuple(arrange(rng, items, (), layout.camera, may_omit=True)))
    with closing(World(layout)) as world:
        measured = sample_questions(world, rng, "training", _EACH)
        shown = [world.visible_share(row) >= _IN_VIEW for row in range(len(layout.items))]
        # The generator counts only the plain shapes.
        questions = [one for one in measured if one.topic != "count"]
        return Quiz(world.photograph(), questions + _by_name(rng, layout, shown), layout.camera)


def absent_names(rng: np.random.Generator, layout: Layout, count: int) -> list[str]:
    """Return the names of so many built-in objects that are not on the table."""
    absent = (one for one in shuffled_items(rng, None) if has_its_own_name(one, [*layout.items]))
    return [one.kind for one in itertools.islice(absent, count)]


def _by_name(rng: np.random.Generator, layout: Layout, shown: list[bool]) -> list[Question]:
    """Ask how many there are of the commonest thing and of one other, and for two things' colours."""
    counts = Counter(item.kind for item in layout.items)
    hidden = {item.kind for item, is_shown in zip(layout.items, shown, strict=True) if not is_shown}
    commonest, *others = (kind for kind, _ in counts.most_common())
    counted = commonest, pick(rng, others + absent_names(rng, layout, max(1, len(others))))
    questions = [
        Question("count", _how_many(rng, kind), counts[kind])
        for kind in counted
        if kind not in hidden
    ]
    coloured = [
        item
        for item in layout.items
        if counts[item.kind] == 1
        and item.kind not in (*hidden, item.colour)
        and item.colour in _ONE_COLOUR
    ]
    for row in rng.permutation(len(coloured))[:_EACH]:
        text = f"What colour is the {coloured[row].kind}?"
        questions.append(Question("colour", text, coloured[row].colour))
    return questions


def _how_many(rng: np.random.Generator, kind: str) -> str:
    things = kind if kind in ("dice", "scissors") else plural(kind)
    return word(rng, tuple(template.replace("{p}", things) for template in QUESTIONS["count"]))


def point_quiz(number: int) -> Quiz:
    """Mark points A and B, and ask what the answer module was taught, in the words of "auto".

    Lengths are in centimetres. On every other table, the lower point is the farther.
    """
    rng = stream(0, _POINT_STREAM, number)
    pair = None
    while pair is None:
        ((image, labels),) = sample_views(rng, 1)
        assert labels.depth is not None and labels.camera is not None
        points = clear_points(labels.depth.values, labels.camera, rng, _CANDIDATES)
        pair = choose_pair(points, max(image.shape), rng, number % 2 == 0)
    ranges = ranges_of(pair)
    truths: dict[str, str | float] = {
        "point-order": "AB"[ranges.argmin()],
        "point-range": 100 * float(ranges[0]),
        "point-distance": 100 * float(np.linalg.norm(pair[0, 2:] - pair[1, 2:])),
    }
    marked = (
        Visuals([image]).with_points(dict(zip("AB", pair[:, :2].tolist(), strict=True))).images[0]
    )
    return Quiz(
        marked,
        [Question(topic, as_sentence(TEMPLATES[topic][0]), own) for topic, own in truths.items()],
    )
