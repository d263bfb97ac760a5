"""Any LeRobot data set, as lessons. Only the frames at which the model refreshes are encoded."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from spatio_perception import Perceiver
from spatio_perception.data.footage import choose_stream
from spatio_perception.data.lerobot_set import load_lerobot, picture_keys, set_identity, to_rgb
from spatio_perception.scene.features import FEATURES
from spatio_perception.training.corpus import Split
from spatio_perception.training.features import FileCache
from spatio_robot import SpatioError
from spatio_robot.utils.ranks import Ranks
from torch import Tensor

from spatio_policies.learned.config import HeadConfig
from spatio_policies.learned.head import Moment
from spatio_policies.learned.loss import Lesson
from spatio_policies.learned.observation import (
    FOUND,
    NAMED,
    Observation,
    scene_arrays,
    stack_glimpses,
)
from spatio_policies.recording.columns import ACTION, CAMERA, STATE, camera_from_vector

_INSTANTS = 18  # drawn for each pair of pictures
_HELD_OUT_EVERY = 20
_FRAMES_IN_MEMORY = 4096
_MAX_SENTENCES = 1000
# The share of the demonstrations in which the named object must be found, by whether names are open.
_GROUNDED = {False: 0.9, True: 0.7}
_LATEST_USE = 0.5  # seconds before an episode's end, after which a picture would come too late


class Demonstrations:
    """A sample is one refresh of one episode, with the stretch over which it may be the latest."""

    def __init__(self, folder: Path, stream: str | None, refresh: float) -> None:
        if not (folder / "meta" / "info.json").is_file():
            raise SpatioError(f"{folder} is not a LeRobot data set: it has no meta/info.json.")
        self.key = choose_stream(stream, picture_keys(folder)[0], "--stream")
        self.identity, self.refresh = set_identity(folder), refresh
        self._dataset = dataset = load_lerobot(folder)
        for name in (STATE, ACTION):
            if len(dataset.features.get(name, {}).get("shape", ())) != 1:
                raise SpatioError(f"{folder} has no vector named {name}.")
        table = dataset.hf_dataset.with_format("arrow")
        self.states, self.actions = (
            torch.tensor(table[name].to_pylist(), dtype=torch.float32).reshape(len(table), -1)
            for name in (STATE, ACTION)
        )
        broken = ~torch.cat([self.states, self.actions], dim=1).isfinite().all(1)
        if broken.any():
            raise SpatioError(f"Frame {int(broken.nonzero()[0])} of {folder} is not finite.")
        episodes = np.array(table["episode_index"])[: len(dataset)]
        starts = np.flatnonzero(np.diff(episodes, prepend=-1))
        self._period, late = max(1, round(refresh * dataset.fps)), round(_LATEST_USE * dataset.fps)
        rows = [
            (start, frame, end, number)
            for number, (start, end) in enumerate(
                zip(starts, [*starts[1:], len(episodes)], strict=True)
            )
            for frame in range(start, max(start + 1, end - late), self._period)
        ]
        self._starts, self._frames, self._ends, numbers = torch.tensor(rows).T
        held_out = (numbers % _HELD_OUT_EVERY == _HELD_OUT_EVERY - 1).numpy()
        self.samples = Split(np.flatnonzero(~held_out), np.flatnonzero(held_out))

    def encode(self, folder: Path, perceiver: Perceiver, ranks: Ranks) -> None:
        """One pass over a frame serves every variant."""

        def compute(frame: int) -> dict[str, Tensor]:
            row = self._dataset[frame]
            image = to_rgb(row[self.key])
            camera = camera_from_vector(row[CAMERA].numpy(), image) if CAMERA in row else None
            seen = perceiver.perceive(image, camera, instruction=row["task"], features=FEATURES)
            return scene_arrays(seen.scene)

        self._is_open = perceiver.knows_any_name
        cache = FileCache(folder, torch.device("cpu"))
        cache.fill(self._frames.tolist(), compute, ranks, "Encoding frames")
        self._arrays = lru_cache(_FRAMES_IN_MEMORY)(cache.everything)
        things = torch.stack(
            [self._arrays(start)["things"][:, :2] for start in self._starts.tolist()]
        )
        share = float(things[self._frames == self._starts, 0, FOUND].mean())
        self._is_grounded = share > _GROUNDED[self._is_open]
        if self._is_grounded and self._is_open:
            # The policy declines where a name is not found, so such a demonstration would only mislead.
            usable = (things[:, 0, FOUND] > 0) & (things[:, 1, FOUND] == things[:, 1, NAMED])
            self.samples = Split(
                *(
                    rows[usable.numpy()[rows]]
                    for rows in (self.samples.training, self.samples.held_out)
                )
            )

    def glimpses(self, frames: Tensor, features: str) -> Observation:
        return stack_glimpses(
            [self._arrays(frame) for frame in frames.tolist()], features, self._is_open
        )

    def sample(self, features: str, count: int = 256) -> Observation:
        """Of pictures spread over the set."""
        chosen = np.random.default_rng(0).permutation(len(self._frames))[:count]
        return self.glimpses(self._frames[chosen], features)

    def head_config(self, features: str, model: str) -> HeadConfig:
        dataset, sample = self._dataset, self.sample(features, 1)
        grounded = self._is_grounded
        return HeadConfig.for_set(
            dataset.meta,
            features,
            model,
            self.refresh,
            sample,
            longest=float((self._ends - self._starts).max()) / dataset.fps,
            grounded=grounded,
            open_vocabulary=self._is_open,
            sentences=() if grounded else tuple(dataset.meta.tasks.index[:_MAX_SENTENCES]),
        )

    def lesson(self, samples: Sequence[int], config: HeadConfig, device: torch.device) -> Lesson:
        """A picture serves from when it is taken until the next is a whole period late."""
        start, taken, end = (
            part[list(samples)] for part in (self._starts, self._frames, self._ends)
        )
        spans = (end - taken).clamp(max=2 * self._period)
        pair = torch.multinomial(spans.float(), _INSTANTS * len(spans), replacement=True)
        instant = taken[pair] + (torch.rand(len(pair)) * spans[pair]).long()
        ahead, last = instant[:, None] + torch.arange(config.horizon), end[pair, None] - 1
        now = Moment(
            self.states[instant],
            self.states[torch.maximum(instant - config.look_back, start[pair])],
            (instant - start[pair]) / config.fps,
            (instant - taken[pair]) / config.fps,
        )
        return Lesson(
            self.glimpses(start, config.features),
            self.glimpses(taken, config.features),
            pair.to(device),
            Moment(*(part.to(device) for part in now)),
            self.actions[torch.minimum(ahead, last)].to(device),
            (ahead > last).to(device),
        )
