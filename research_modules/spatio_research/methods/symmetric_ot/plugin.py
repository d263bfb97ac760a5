"""Sharing a sort's objects among its places, at the least travel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from spatio_research.methods.symmetric_ot.algorithm import assign


class Transport:
    """``epsilon``, in metres, makes it entropic."""

    def __init__(self, epsilon: Annotated[float, Field(ge=0, le=100)] = 0.0) -> None:
        self._epsilon, self.note = epsilon, ""

    def assign(self, costs: np.ndarray) -> Sequence[int]:
        columns = assign(costs, self._epsilon)
        travel = 100 * costs[np.arange(len(costs)), columns].sum()
        self.note = f"gave {len(costs)} moves their objects, with {travel:.0f} cm to carry"
        return columns.tolist()
