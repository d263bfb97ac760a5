"""The answer-moving test, on real questions and a nonsense one about each table."""

from __future__ import annotations

from contextlib import closing
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field
from spatio_perception import Visuals
from spatio_perception.answering.answerer import Answerer
from spatio_sim.benchmarks.records import Record
from spatio_sim.datasets.training_data import stream
from spatio_sim.world.catalogue import COLOURS, SHAPES
from spatio_sim.world.layout import Layout
from spatio_sim.world.world import World

from spatio_research.methods.mcq_debias import algorithm as method
from spatio_research.methods.mcq_debias.plugin import ENCODER, SentenceEncoder
from spatio_research.study.quizzes import absent_names, everyday_layout
from spatio_research.study.rows import Row, compare
from spatio_research.study.small_tables import small_layout
from spatio_research.study.study import Study

_TABLES, _LONGEST, _CHOICES, _STREAM = 24, 20, 4, 33


def _nearest(layout: Layout, absent: list[str]) -> method.Item:
    """Ask which is nearest. The wrong options are the farthest things, and then absent ones."""
    nearest_first = sorted(
        layout.items,
        key=lambda item: np.linalg.norm(item.position - layout.camera.pose.translation),
    )
    names = dict.fromkeys(
        [*(item.name for item in nearest_first[:1] + nearest_first[:0:-1]), *absent]
    )
    return method.Item("Which object is nearest the camera?", tuple(names)[:_CHOICES], 0)


def _quiz(is_open: bool, number: int, rng: np.random.Generator) -> tuple[Layout, list[method.Item]]:
    """Return a table, with a question on place and a nonsense one.

    An everyday table has a third, on what is there. A small model can know that, so it shows what the
    protocol costs in accuracy.
    """
    if is_open:
        layout = everyday_layout(stream(0, _STREAM, number))
        absent = absent_names(rng, layout, _CHOICES - 1)
        options = (layout.items[0].name, *absent)
        presence = [method.Item("Which of these is on the table?", options, 0)]
    else:
        shapes = [f"{colour} {kind}" for colour in COLOURS for kind in SHAPES]
        layout, absent, presence = small_layout(number), rng.permutation(shapes).tolist(), []
    return layout, [_nearest(layout, absent), *method.nonsense_items(1, rng, _CHOICES), *presence]


def _record(
    answerer: Answerer, embed: method.Embed, shots: int, is_open: bool, number: int
) -> Record:
    rng = np.random.default_rng(number)
    (layout, items), match = _quiz(is_open, number, rng), method.Matcher(embed, rng)
    with closing(World(layout)) as world:
        visuals = Visuals([world.photograph()])

    def respond(prompts: list[str]) -> list[str]:
        return [answer.text for answer in answerer.answer(visuals, prompts, _LONGEST)]

    # The examples' answers move with the question's, so that copying them would look like skill.
    examples = method.nonsense_items(shots, rng, _CHOICES)
    moving = partial(method.answer_moving, items, respond, examples=examples, move_examples=True)
    return {
        "dashes": moving(method.dashed, match).tolist(),
        "letters": moving(method.lettered, method.read_letter).tolist(),
        "unmatched": 1 - match.rules["exact"] / match.rules.total(),
    }


def evaluate(
    study: Study, encoder: str = ENCODER, shots: Annotated[int, Field(ge=0, le=10)] = 0
) -> list[Row]:
    """``shots`` is the number of nonsense examples that come before each question."""
    rows, embed = [], SentenceEncoder(encoder)
    for kind, label in (("base", "backbone"), ("module", "module on")):
        run = partial(_record, study.perceiver.answerer(kind), embed, shots, study.is_open)
        part = f"choices-{kind}-{shots}-shot" if shots else f"choices-{kind}"
        records = study.records(part, study.count(_TABLES), run)
        dashes, letters = (
            np.array([record[key] for record in records]) for key in ("dashes", "letters")
        )
        for column, subject in enumerate(("real", "nonsense", "presence")[: dashes.shape[1]]):
            ours, theirs = dashes[:, column], letters[:, column]
            name, right = f"{label}, {subject}", {"letters": theirs == 0}
            rows += compare(
                f"{name}: deviation over positions",
                ours == 0,
                right,
                "%",
                False,
                lambda own: own.mean(0).std(),
            )
            chance = {"letters": (theirs == 0).mean(1), "chance": np.full(len(ours), 1 / _CHOICES)}
            rows += compare(f"{name}: accuracy", (ours == 0).mean(1), chance, "%", True)
            changes = [np.ptp(own, axis=1) > 0 for own in (ours, theirs)]
            rows += compare(
                f"{name}: changes with the order", changes[0], {"letters": changes[1]}, "%", False
            )
        unread = {"letters": (letters < 0).mean((1, 2))}
        rows += compare(
            f"{label}: names no option",
            [record["unmatched"] for record in records],
            unread,
            "%",
            False,
        )
    return rows
