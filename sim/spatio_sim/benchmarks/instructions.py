"""The benchmark on people's sentences: how many are read right, and how many are misread."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel
from spatio_perception.language.text import MAX_INSTRUCTION
from spatio_perception.parsing.parser import InstructionParser
from spatio_perception.parsing.summary import summarise
from spatio_robot import SpatioError
from spatio_robot.utils.settings_file import text_lines, validate

from spatio_sim.benchmarks.statistics import wilson_interval

MAX_SENTENCES = 100_000
_PATTERN = re.compile(
    r"(?:put|place|move) (?P<object>.+?) (?P<relation>in|on)(?:to)? (?P<destination>.+)|"
    r"(?:pick up|lift|grab) (?P<lifted>.+)"
)

Steps = Sequence[dict[str, Any]] | None


class LabelledStep(BaseModel):
    """One step of a sentence's label. ``object`` and ``destination`` are head nouns."""

    skill: str
    object: str | None = None
    all: bool = False
    relation: str | None = None
    destination: str | None = None


class LabelledSentence(BaseModel):
    text: str
    steps: list[LabelledStep] | None  # None if it must be declined
    split: str | None = None


def read_sentences(path: Path, split: str | None = None) -> list[LabelledSentence]:
    sentences = []
    for number, line in enumerate(text_lines(path, 10 * MAX_INSTRUCTION), 1):
        if number > MAX_SENTENCES:
            raise SpatioError(f"{path} has over {MAX_SENTENCES:,} lines, which is the most.")
        try:
            if line.strip("\x1a \t\r\n"):
                sentences.append(validate(LabelledSentence, json.loads(line)))
        except (ValueError, RecursionError, SpatioError) as error:
            raise SpatioError(f"{path}, line {number}: {error}") from error
    chosen = [one for one in sentences if split in (None, one.split)]
    if not chosen:
        raise SpatioError(f"{path} has no sentences{f' in the split {split!r}' if split else ''}.")
    return chosen


def is_right(steps: Steps, labels: Sequence[LabelledStep] | None) -> bool:
    """Return whether the parsed steps match the labels.

    Every step must have its label's skill, relation and ``all``, and contain its label's nouns.
    """
    if not steps or not labels:
        return not steps and not labels

    def names(noun: str | None, phrase: str | None) -> bool:
        return noun.lower() in re.findall(r"[\w'-]+", phrase or "") if noun else True

    return len(steps) == len(labels) and all(
        (step["skill"], step["relation"], step["all"]) == (label.skill, label.relation, label.all)
        and names(label.object, step["object"])
        and names(label.destination, step["destination"])
        and bool(label.destination) == bool(step["destination"])
        for step, label in zip(steps, labels, strict=True)
    )


def _by_pattern(text: str) -> Steps:
    if (found := _PATTERN.fullmatch(text.lower().strip(" ."))) is None:
        return None
    skill = "lift" if found["lifted"] else "put"
    return [
        {
            **found.groupdict(),
            "skill": skill,
            "object": found["lifted"] or found["object"],
            "all": False,
        }
    ]


def bench_instructions(
    parser: InstructionParser, sentences: Sequence[LabelledSentence]
) -> dict[str, Any]:
    """Score a parser on labelled sentences, beside a regular expression as the baseline.

    A sentence is misread if it gets steps, and they are not the right ones.
    """
    plans, seconds = [], []
    for sentence in sentences:
        started = time.perf_counter()
        plans.append(summarise(parser.parse(sentence.text)))
        seconds.append(time.perf_counter() - started)
    readings = [plan["steps"] for plan in plans], [_by_pattern(one.text) for one in sentences]
    right, acted = (
        np.array(
            [
                [test(steps, one) for steps, one in zip(each, sentences, strict=True)]
                for each in readings
            ]
        )
        for test in (lambda steps, one: is_right(steps, one.steps), lambda steps, _: bool(steps))
    )
    doable = np.array([bool(one.steps) for one in sentences])
    counted = {
        "doable sentences read right": right[:, doable],
        "other sentences declined": right[:, ~doable],
        "all sentences misread": acted & ~right,
    }
    rows = [
        {
            "name": name,
            "ours": 100 * float(flags[0].mean()),
            "interval": [100 * end for end in wilson_interval(int(flags[0].sum()), flags.shape[1])],
            "count": flags.shape[1],
            "baseline": 100 * float(flags[1].mean()),
            "baseline_name": "one regular expression",
            "unit": "%",
        }
        for name, flags in counted.items()
        if flags.size
    ]
    wrong = [
        {"sentence": one.text, **plan}
        for one, plan, is_so in zip(sentences, plans, right[0], strict=True)
        if not is_so
    ]
    return {"rows": rows, "median_seconds": float(np.median(seconds)), "wrong": wrong}
