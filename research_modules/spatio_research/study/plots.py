"""An evaluation's chart."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from spatio_robot.utils.storage import atomic_path


def plot(path: Path, curves: Mapping[str, np.ndarray], across: str, up: str) -> None:
    """Each curve is (N, 2). The first is drawn solid."""
    from matplotlib.figure import Figure

    figure = Figure((6, 3.8), layout="constrained")
    axes = figure.subplots()
    for index, (name, curve) in enumerate(curves.items()):
        axes.plot(*curve.T, "--" if index else "-", label=name)
    axes.set(xlabel=across, ylabel=up)
    figure.legend(fontsize="small", loc="outside upper center", ncols=3)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=110)
