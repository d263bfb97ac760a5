"""A paper's central claim, tried on a small problem that needs no robot and no model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, TypedDict

import numpy as np
import torch
from pydantic import Field

from spatio_research.study.rows import Row, first_against_rest

Seed = Annotated[int, Field(ge=0, lt=2**32)]
Measure = tuple[str, str, bool]  # a name, a unit, and whether higher is better
Scores = Mapping[str, Sequence[float]]  # for each method, ours first, a value for each measure


class Reproduction(TypedDict):
    """The first row tests the claim against the paper's baseline."""

    claim: str
    rows: list[Row]


def seeded(*seed: int) -> np.random.Generator:
    """Return a NumPy generator, and seed PyTorch from it."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(int(rng.integers(2**32)))
    return rng


def over_problems(
    solve: Callable[[np.random.Generator], Scores], count: int, seed: int, *measures: Measure
) -> list[Row]:
    """Compare the methods on ``count`` independent problems, each of which is one sample."""
    runs = [solve(seeded(seed, number)) for number in range(count)]
    return [
        row
        for column, (name, unit, higher) in enumerate(measures)
        for row in first_against_rest(
            name,
            {method: [run[method][column] for run in runs] for method in runs[0]},
            unit,
            higher,
        )
    ]
