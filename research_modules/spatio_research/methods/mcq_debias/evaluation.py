"""The answer-moving test, on a real question and a nonsense one about each table."""

from __future__ import annotations

from contextlib import closing
from functools import partial

import numpy as np
from spatio_perception import Visuals
from spatio_perception.answering.answerer import Answerer
from spatio_sim.benchmarks.records import Record
from spatio_sim.world.catalogue import COLOURS, SHAPES
from spatio_sim.world.world import World

from spatio_research.methods.mcq_debias import algorithm as method
from spatio_research.methods.mcq_debias.plugin import ENCODER, SentenceEncoder
from spatio_research.study.rows import Row, compare
from spatio_research.study.study import Study
from spatio_research.study.tables import table_layout

_TABLES, _LONGEST, _CHOICES = 24, 20, 4


def _record(answerer: Answerer, embed: method.Embed, number: int) -> Record:
    layout, rng = table_layout(number), np.random.default_rng(number)
    with closing(World(layout)) as world:
        visuals = Visuals([world.photograph()])
    nearest_first = sorted(
        layout.items,
        key=lambda item: np.linalg.norm(item.position - layout.camera.pose.translation),
    )
    absent = rng.permutation([f"{colour} {kind}" for colour in COLOURS for kind in SHAPES]).tolist()
    names = dict.fromkeys(
        [*(item.name for item in nearest_first[:1] + nearest_first[:0:-1]), *absent]
    )
    real = method.Item("Which object is nearest the camera?", tuple(names)[:_CHOICES], 0)
    items, match = [real, *method.nonsense_items(1, rng, _CHOICES)], method.Matcher(embed, rng)

    def respond(prompts: list[str]) -> list[str]:
        return [answer.text for answer in answerer.answer(visuals, prompts, _LONGEST)]

    return {
        "dashes": method.answer_moving(items, respond, method.dashed, match).tolist(),
        "letters": method.answer_moving(
            items, respond, method.lettered, method.read_letter
        ).tolist(),
        "unmatched": 1 - match.rules["exact"] / match.rules.total(),
    }


def evaluate(study: Study, encoder: str = ENCODER) -> list[Row]:
    rows, embed = [], SentenceEncoder(encoder)
    for kind, label in (("base", "backbone"), ("module", "module on")):
        run = partial(_record, study.perceiver.answerer(kind), embed)
        records = study.records(f"choices-{kind}", study.count(_TABLES), run)
        dashes, letters = (
            np.array([record[key] for record in records]) for key in ("dashes", "letters")
        )
        for column, subject in enumerate(("real", "nonsense")):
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
