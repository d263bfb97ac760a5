"""Declining a grasp that recent attempts say is unlikely to work."""

from __future__ import annotations

from collections import deque
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from pydantic import BaseModel, Field, FiniteFloat
from scipy.special import expit
from spatio_perception import Scene
from spatio_perception.model.shipped import TABLETOP_FINGERPRINT
from spatio_policies.grounding.goals import Goal
from spatio_robot import SpatioError
from spatio_robot.utils.settings_file import read_settings
from spatio_robot.utils.storage import write_document

from spatio_research.common.situations import situations_of
from spatio_research.fits import Fit, Fitted
from spatio_research.methods.mamba_icl.algorithm import GatedPredictor, Prompts

NAME = "mamba_icl"
MEMORY = 20
EXTRAS = 2  # inputs besides the measures
_DOUBT_SIZE = 4.0
_FEWEST = MEMORY // 2  # attempts, before which it objects to nothing


class _Attempt(BaseModel):
    measures: Annotated[list[FiniteFloat], Field(max_length=100)]
    worked: bool
    doubt: Annotated[float, Field(ge=0, le=1)]


class _Log(BaseModel):
    attempts: list[_Attempt]


def to_inputs(
    values: np.ndarray, doubts: np.ndarray, mean: np.ndarray, scale: np.ndarray
) -> torch.Tensor:
    """Standardised measures, a constant, and the sign that the result was badly seen."""
    standard = ((values - mean) / scale).clip(-3, 3) / 2
    extras = np.stack([np.ones_like(doubts), _DOUBT_SIZE * doubts], axis=-1)
    return torch.tensor(np.concatenate([standard, extras], axis=-1), dtype=torch.float32)


class RecentAttempts(Fitted):
    """It objects below a chance of ``least``. A ``log`` file carries its memory from run to run."""

    def __init__(
        self,
        least: Annotated[float, Field(ge=0, le=1)] = 0.5,
        log: Path | None = None,
        fit: Path | Fit | None = None,
    ) -> None:
        self._least, self._log = least, log
        self._attempts = deque(
            read_settings(_Log, log).attempts if log and log.exists() else (), MEMORY
        )
        super().__init__(NAME, fit)
        # A log that was begun with the 0.2 weights goes on with them.
        if fit is None and self._attempts and not self._log_fits():
            self.check(TABLETOP_FINGERPRINT)
            self.open_vocabulary = False
        self._check_log()

    def take_up(self) -> None:
        self._measures = situations_of(self.fit).measures
        self._model = GatedPredictor(len(self.fit.arrays["mean"]) + EXTRAS)
        self.fit.restore(self._model)

    def _log_fits(self) -> bool:
        return all(len(past.measures) == len(self.fit.arrays["mean"]) for past in self._attempts)

    def _check_log(self) -> None:
        if not self._log_fits():
            raise SpatioError(
                f"{self._log} has the measures of another sort of model. Give a new log."
            )

    @torch.no_grad()
    def chance(self, goal: Goal, scene: Scene) -> float | None:
        """None with nothing to go on."""
        self.check(scene.model)
        self._check_log()
        if not self._attempts:
            return None
        arrays = self.fit.arrays
        values = np.array(
            [*(past.measures for past in self._attempts), self._measures(goal.object, scene)]
        )
        doubts = np.array([*(past.doubt for past in self._attempts), 0.0])
        inputs = to_inputs(values, doubts, arrays["mean"], arrays["scale"])[None]
        labels = torch.tensor([[2.0 * past.worked - 1 for past in self._attempts]])
        output = float(self._model(Prompts(inputs[:, :-1], labels, inputs[:, -1])))
        return float(expit(arrays["logistic"] @ [output, 1]))

    def objection(self, goal: Goal, scene: Scene) -> str | None:
        chance, count = self.chance(goal, scene), len(self._attempts)
        if chance is None or count < _FEWEST:
            self.note = f"has {count} of the {_FEWEST} attempts that it needs"
            return None
        self.note = f"gave the grasp a chance of {chance:.0%}"
        if chance >= self._least:
            return None
        # A declined grasp brings no result, so it would otherwise decline for ever.
        self._attempts.popleft()
        self._save()
        return f"By the last {count} attempts, this grasp has a chance of {chance:.0%}."

    def observe(self, goal: Goal, scene: Scene, worked: bool, doubt: float) -> None:
        self.check(scene.model)
        self._check_log()
        measures = self._measures(goal.object, scene).tolist()
        self._attempts.append(_Attempt(measures=measures, worked=worked, doubt=doubt))
        self._save()

    def _save(self) -> None:
        if self._log:
            write_document(self._log, _Log(attempts=list(self._attempts)).model_dump())
