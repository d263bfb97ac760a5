"""How far the module changes the backbone's answers to general questions about photographs."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import numpy as np
from spatio_perception import Perceiver, load_answerer
from spatio_perception.answering.answerer import Answerer
from spatio_perception.io.images import load_image
from spatio_perception.io.visuals import Visuals
from spatio_robot import SpatioError
from spatio_robot.utils.progress import track

from spatio_sim.benchmarks.statistics import bootstrap_interval

QUESTIONS = (
    "What is in this picture?",
    "What is the main colour?",
    "Is this indoors or outdoors?",
    "How many people are there?",
)
# Off comes last, so that anything that the module left behind would show.
_ROWS = {"module forced on": "module", "auto": "auto", "module off": "base"}
_LONGEST_ANSWER = 16
MAX_PHOTOGRAPHS = 1000


def bench_drift(
    paths: Sequence[Path], model: str | None, device: str, dtype: str
) -> dict[str, Any]:
    """Measure how well answers agree with those of a backbone that never had the module.

    The score is the share of words in common. The baseline is that backbone's answer about the next
    photograph.
    """
    if not 2 <= len(paths) <= MAX_PHOTOGRAPHS:
        raise SpatioError(f"Give 2 to {MAX_PHOTOGRAPHS} photographs.")
    for path in paths:
        load_image(path)

    def ask(answerer: Answerer, name: str) -> list[list[str]]:
        return [
            [
                answer.text
                for answer in answerer.answer(
                    Visuals([load_image(path)]), QUESTIONS, _LONGEST_ANSWER
                )
            ]
            for path in track(paths, f"Answers ({name})")
        ]

    perceiver = Perceiver.load(model, device, dtype)
    answers = {name: ask(perceiver.answerer(kind), name) for name, kind in _ROWS.items()}
    # Another precision alone would change some answers.
    dtype = str(perceiver.model.backbone.model.dtype).removeprefix("torch.")
    plain = ask(load_answerer(model, device, dtype, spatial=False), "backbone alone")
    rows = [
        {
            "name": name,
            "ours": float(np.mean(_overlaps(said, plain))),
            "baseline": float(np.mean(_overlaps([*plain[1:], plain[0]], plain))),
            "baseline_name": "another photograph's answer",
            "unit": "%",
            "higher_is_better": True,
            "interval": bootstrap_interval(_overlaps(said, plain), np.mean),
            "identical": int((np.array(said) == np.array(plain)).sum()),
            "count": len(paths) * len(QUESTIONS),
        }
        for name, said in answers.items()
    ]
    return {
        "rows": rows,
        "questions": QUESTIONS,
        "answers": {"backbone alone": plain, **answers},
        "model": perceiver.identity,
    }


def _overlaps(said: Sequence[Sequence[str]], plain: Sequence[Sequence[str]]) -> list[float]:
    """Return each photograph's mean word overlap between two sets of answers, from 0 to 100."""
    return [
        100
        * float(
            np.mean(
                [
                    SequenceMatcher(None, a.split(), b.split()).ratio()
                    for a, b in zip(*pair, strict=True)
                ]
            )
        )
        for pair in zip(said, plain, strict=True)
    ]
