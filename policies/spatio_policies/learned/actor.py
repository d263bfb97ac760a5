"""A head at control rate, on whichever picture's features came last."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

import numpy as np
import torch
from spatio_perception import Scene
from spatio_perception.scene.features import CELL_FEATURES
from spatio_robot import SpatioError

from spatio_policies.interfaces import LATENCY
from spatio_policies.learned.checkpoint import pair_with
from spatio_policies.learned.head import ActionHead, Moment, Summary
from spatio_policies.learned.observation import scene_arrays, stack_glimpses

_SURE_FOR = 0.3  # seconds


class Blend:
    """A chunk arrives every step. Each one's weight rises from nothing and falls again, so none jumps in."""

    def __init__(self, horizon: int) -> None:
        self._weights = np.sin(np.pi * (np.arange(horizon) + 0.5) / horizon)
        self._chunks: deque[np.ndarray] = deque(maxlen=horizon)

    def __call__(self, chunk: np.ndarray) -> np.ndarray:
        self._chunks.appendleft(chunk)
        for_now = [planned[age] for age, planned in enumerate(self._chunks)]
        return np.average(for_now, axis=0, weights=self._weights[: len(for_now)])


class Actor:
    """``look`` gives the scene of a picture taken at its first call, or None until it has it."""

    def __init__(self, head: ActionHead, first: Scene, look: Callable[[], Scene | None]) -> None:
        self._head, self._config, self._look = head, head.config, look
        self._first = self._latest = self._summarise(first)
        self._blend = Blend(self._config.horizon)
        self._states: deque[np.ndarray] = deque(maxlen=self._config.look_back + 1)
        self._step = self._taken = self._sure = 0
        self._asked: int | None = None
        self._arrived: Summary | None = None

    @property
    def finished(self) -> bool:
        return self._sure >= _SURE_FOR * self._config.fps

    @torch.inference_mode()
    def act(self, state: np.ndarray) -> np.ndarray | None:
        """None while the picture is older than any that the head has learnt from: hold still."""
        config = self._config
        if config.features != "none":
            self._refresh()
        elif self._step - self._taken >= config.refresh_steps:
            self._taken = self._step
        if self._step - self._taken > 2 * config.refresh_steps:
            return None
        self._states.append(state)
        seconds = self._step / config.fps, (self._step - self._taken) / config.fps
        tensor = self._head.state_mean.new_tensor
        now = Moment(*(tensor(np.array([part])) for part in (state, self._states[0], *seconds)))
        chunk, finished = self._head(self._first, self._latest, now)
        self._step, self._sure = self._step + 1, self._sure + 1 if finished > 0 else 0
        self.chunk = chunk[0].cpu().numpy()
        return self._blend(self.chunk)

    def _refresh(self) -> None:
        period = self._config.refresh_steps
        if self._asked is None and self._step - self._taken >= period:
            self._asked = self._step
        if self._asked is None:
            return
        if self._arrived is None and (scene := self._look()):
            self._arrived = self._summarise(scene)
        # No picture is used sooner, so a simulator is charged for the model too.
        if self._arrived and self._step - self._asked >= min(period, LATENCY * self._config.fps):
            self._latest, self._taken = self._arrived, self._asked
            self._asked = self._arrived = None
            self._refresh()

    @torch.inference_mode()
    def _summarise(self, scene: Scene) -> Summary:
        config = self._config
        pair_with(self._head, scene.model)
        shapes: dict[str, tuple[int, ...]] = {"words": (config.word_width,)}
        # With other weights than it learnt on, a grounded head reads the named things alone.
        variant = config.features if self._head.reads_patches else "positions"
        if variant in CELL_FEATURES:
            shapes |= {config.features: (config.cells, config.cell_width)}
            shapes |= {"places": (config.cells, 3)}
        for name, shape in shapes.items():
            if np.shape(scene.features.get(name, ())) != shape:
                raise SpatioError(f"The scene lacks the {name} features that the policy learnt on.")
        glimpse = stack_glimpses([scene_arrays(scene)], variant, config.open_vocabulary)
        return self._head.summarise(glimpse)
