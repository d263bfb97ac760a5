"""What is known of a grasp before it is tried, from whichever sort of model saw it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from spatio_perception import Scene, SceneObject

from spatio_research.common import everyday_situations as everyday
from spatio_research.common import small_situations as small
from spatio_research.fits import Fit


class Situations(NamedTuple):
    names: Sequence[str]  # of the measures
    measures: Callable[[SceneObject, Scene], np.ndarray]
    kinds: Sequence[str]
    kind_of: Callable[[SceneObject], str]
    task_type: Callable[[SceneObject, Scene], str]  # a sentence, of which there are a few dozen
    is_awkward: Callable[[SceneObject, Scene], bool]  # the one thing that a retry rule is told


_SMALL = Situations(
    small.MEASURES,
    small.measures,
    ("cube", "ball", "cylinder"),
    lambda thing: thing.kind,
    small.task_type,
    small.is_crowded,
)
_EVERYDAY = Situations(
    everyday.MEASURES,
    everyday.measures,
    everyday.SHAPES,
    everyday.shape_class,
    lambda thing, _: everyday.task_type(thing),
    lambda thing, _: everyday.shape_class(thing) in ("container", "long thing"),
)


def situations(is_open: bool) -> Situations:
    return _EVERYDAY if is_open else _SMALL


def situations_of(fit: Fit) -> Situations:
    return situations(fit.is_open)
