"""Several training sets, numbered as one. Only indices are held in memory."""

from __future__ import annotations

import hashlib
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from spatio_robot.utils.progress import track

from spatio_perception.data.dataset import Dataset, Exchange
from spatio_perception.data.labels import FrameLabels

_MOST_HELD_OUT = 192


@dataclass(frozen=True)
class Split:
    training: np.ndarray
    held_out: np.ndarray
    weights: np.ndarray | None = None  # how often each training sample is drawn


class Corpus:
    """The last tenth of each set is held out, so that neighbours in a video stay together."""

    def __init__(self, sets: Sequence[Dataset], weights: np.ndarray | None = None) -> None:
        self._sets, self._weights = sets, weights
        self._completed: Dataset | None = None
        counts = [dataset.manifest.frames for dataset in sets]
        self._frame_starts = np.cumsum([0, *counts])
        self._exchange_starts = np.cumsum([0, *(dataset.exchange_count for dataset in sets)])
        self.frames = sum(counts)
        self.vocabulary = reduce(operator.or_, (dataset.manifest.vocabulary for dataset in sets))
        self.has_masks = any(dataset.manifest.masks for dataset in sets)
        self._held_out = np.concatenate(
            [
                np.arange(count)[::-1] < min(_MOST_HELD_OUT, max(count > 1, count // 10))
                for count in counts
            ]
        )
        # Reading everything once finds any damage before the long work starts.
        self._has_depth, self._has_objects = np.zeros((2, self.frames), bool)
        for frame in track(range(self.frames), "Checking the labels"):
            labels = self.labels(frame)
            self._has_depth[frame] = labels.depth is not None
            self._has_objects[frame] = (labels.objects or labels.masks) is not None
        exchanges = np.arange(self._exchange_starts[-1])
        unseen = np.array(
            [self._held_out[self.exchange(row).frames].any() for row in exchanges], bool
        )
        self.exchanges = Split(exchanges[~unseen], exchanges[unseen])
        if weights is not None:
            means = [weights[list(self.exchange(row).frames)].mean() for row in exchanges[~unseen]]
            self.exchanges = replace(self.exchanges, weights=np.array(means))

    def _split(self, chosen: np.ndarray) -> Split:
        training, held_out = (
            np.flatnonzero(chosen & side) for side in (~self._held_out, self._held_out)
        )
        return Split(training, held_out, None if self._weights is None else self._weights[training])

    @property
    def everything(self) -> Split:
        return self._split(np.ones(self.frames, bool))

    @property
    def labelled(self) -> Split:
        return self._split(self._has_depth | self._has_objects)

    @property
    def with_objects(self) -> Split:
        return self._split(self._has_objects)

    @property
    def topics(self) -> tuple[str, ...] | None:
        """What its questions are about, or None if they may be about anything."""
        each = [dataset.manifest.topics for dataset in self._sets if dataset.exchange_count]
        return (
            tuple(dict.fromkeys(topic for topics in each for topic in topics))
            if all(each)
            else None
        )

    def _locate(self, frame: int) -> tuple[Dataset, int]:
        number = int(np.searchsorted(self._frame_starts, frame, "right")) - 1
        return self._sets[number], int(frame - self._frame_starts[number])

    def image(self, frame: int) -> np.ndarray:
        return Dataset.image(*self._locate(frame))

    def labels(self, frame: int) -> FrameLabels:
        if self._completed and self._completed.has_frame(frame):
            return self._completed.labels(frame)
        return Dataset.labels(*self._locate(frame))

    def complete_with(self, completed: Dataset) -> None:
        """From now on, take a frame's labels from there if it has any."""
        self._completed = completed

    def exchange(self, index: int) -> Exchange:
        number = int(np.searchsorted(self._exchange_starts, index, "right")) - 1
        own = self._sets[number].exchange(index - self._exchange_starts[number])
        return replace(
            own, frames=[int(frame + self._frame_starts[number]) for frame in own.frames]
        )

    def digest(self) -> str:
        """Tells these sets from others, wherever they are moved to."""
        digest = hashlib.sha256(self._exchange_starts.tobytes())
        for dataset in self._sets:
            digest.update((dataset.folder / "job.json").read_bytes())
            digest.update(dataset.image_path(dataset.manifest.frames - 1).read_bytes())
        digest.update(b"" if self._weights is None else self._weights.tobytes())
        return digest.hexdigest()[:16]
