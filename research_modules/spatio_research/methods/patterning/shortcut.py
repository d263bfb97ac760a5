"""The shortcuts that ``patterning`` works against, each of which reads a target from one easy cue.

A linear head on cached features stands in for the depth head. The shortcut fails on things with an
unusual trait, so their loss is to fall while the ordinary loss holds.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from sklearn.decomposition import PCA
from spatio_robot import SpatioError
from torch import Tensor

from spatio_research.methods.patterning.algorithm import Posterior, intervention, shifted

GROUPS = 6  # three ranges of the trait, each in two of the target
_COMPONENTS, _FEWEST, _DRAWS, _WANTED_FALL = 12, 30, 3000, 0.3
_POSTERIOR = Posterior(coldness=300, localisation=1, step=1e-3)


class Shortcut(NamedTuple):
    """The words for a shortcut's target, for its trait, and for their ranges in rising order."""

    target: str
    trait: str
    targets: tuple[str, str]
    traits: tuple[str, str, str]

    @property
    def groups(self) -> list[str]:
        return [f"{trait}, {target}" for trait in self.traits for target in self.targets]


# A thing that looks large is taken to be near.
DISTANCE = Shortcut("distance", "sizes", ("near", "far"), ("small", "usual", "large"))
# The default model is told of the table, and predicts heights. A wide thing is taken to be high.
HEIGHT = Shortcut("height", "shapes", ("low", "high"), ("flat", "usual", "tall"))


@dataclass(frozen=True)
class Things:
    """A row for each object. The cue, the trait and the target are logarithms."""

    frame: np.ndarray
    looks: np.ndarray  # (N, channels) a frozen encoder's features
    cue: np.ndarray
    trait: np.ndarray
    target: np.ndarray

    @classmethod
    def of_heights(
        cls, frame: np.ndarray, looks: np.ndarray, widths: np.ndarray, heights: np.ndarray
    ) -> Things:
        """Return the things for ``HEIGHT``, from (N,) apparent widths and true heights in metres."""
        return cls(frame, looks, np.log(widths), np.log(heights / widths), np.log(heights))

    def only(self, chosen: np.ndarray) -> Things:
        return Things(*(column[chosen] for column in vars(self).values()))


class Problem:
    """``edges`` are the traits between which a thing is usual."""

    def __init__(self, training: Things, probe: Things, edges: np.ndarray) -> None:
        if len(training.trait) < _FEWEST or not self._is_unusual(probe, edges).any():
            raise SpatioError(
                f"Patterning needs {_FEWEST} labelled objects with metric depth, "
                "and held-out ones of unusual sizes or shapes."
            )
        self.training, self._probe, self._edges = training, probe, edges
        self._looks = PCA(min(_COMPONENTS, training.looks.shape[1]), svd_solver="full").fit(
            training.looks
        )
        self._white = PCA(whiten=True, svd_solver="full").fit(self._raw(training))
        self.groups = self.group_of(training)
        self.shares = np.bincount(self.groups, minlength=GROUPS) / len(self.groups)

    @staticmethod
    def _is_unusual(things: Things, edges: np.ndarray) -> np.ndarray:
        return np.digitize(things.trait, edges) != 1

    def group_of(self, things: Things) -> np.ndarray:
        return 2 * np.digitize(things.trait, self._edges) + (
            things.target > np.median(self.training.target)
        )

    def _raw(self, things: Things) -> np.ndarray:
        return np.column_stack([things.cue, self._looks.transform(things.looks)])

    def inputs(self, things: Things) -> np.ndarray:
        return np.column_stack(
            [self._white.transform(self._raw(things)), np.ones(len(things.trait))]
        )

    def train(self, counts: np.ndarray) -> np.ndarray:
        """Return the head's weights, with each of the (N,) training things counting so many times."""
        root = np.sqrt(counts)
        return np.linalg.lstsq(
            root[:, None] * self.inputs(self.training), root * self.training.target
        )[0]

    def errors(self, head: np.ndarray, things: Things) -> np.ndarray:
        return self.inputs(things) @ head - things.target

    @cached_property
    def plain_head(self) -> np.ndarray:
        return self.train(np.ones(len(self.groups)))

    @property
    def unusual(self) -> Things:
        return self._probe.only(self._is_unusual(self._probe, self._edges))

    def pattern(self) -> tuple[np.ndarray, dict[str, float]]:
        """How many times each group should count, and what that is expected to do."""
        noise, present = self.errors(self.plain_head, self.training).std(), self.shares > 0

        def loss_on(things: Things) -> Callable[[Tensor], Tensor]:
            # In units of the noise, so that one step size suits any data.
            inputs, targets = (
                torch.tensor(self.inputs(things)),
                torch.tensor(things.target / noise),
            )
            return lambda heads: (heads @ inputs.T - targets).square().mean(-1) / 2

        whole, centre = loss_on(self.training), torch.tensor(self.plain_head / noise)
        draws = _POSTERIOR.sample(whole, centre, draws=_DRAWS)

        def values(sets: list[Things]) -> np.ndarray:
            return np.stack(
                [torch.cat([*map(loss_on(own), draws.split(100))]).numpy() for own in sets], -1
            )

        watched = values([self.unusual, self._probe])
        by_group = values(
            [self.training.only(self.groups == group) for group in np.flatnonzero(present)]
        )
        coefficient = _POSTERIOR.learning_coefficient(
            by_group @ self.shares[present], float(whole(centre))
        )
        if coefficient < 0:
            raise SpatioError("The head is not at a minimum, so its susceptibilities mean nothing.")
        spread, before = watched.std((0, 1)), float(loss_on(self.unusual)(centre))
        response = _POSTERIOR.response(watched, by_group, self.shares[present]) / spread[:, None]
        wanted = np.array([-_WANTED_FALL * before, 0]) / spread
        shifts = intervention(response, wanted)
        shares, scale = shifted(self.shares[present], shifts)
        ratios, expected = np.ones(GROUPS), scale * response @ shifts
        ratios[present] = shares / self.shares[present]
        return ratios, {
            "learning_coefficient": coefficient,
            "expected_change": float(expected[0] * spread[0] / before),
            "share_of_target_missed": float(
                np.linalg.norm(expected - wanted) / np.linalg.norm(wanted)
            ),
        }
