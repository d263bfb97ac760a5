"""Named boxes for labels, from any transformers detector, with an open vocabulary or a fixed one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from spatio_robot import SpatioError

from spatio_perception.data.boxes import Box, split_name
from spatio_perception.data.footage import Shot
from spatio_perception.detection.pretrained import BoxDetector
from spatio_perception.geometry.boxes import suppress

_OPEN_THRESHOLD, _FIXED_THRESHOLD = 0.1, 0.7  # the two sorts score on different scales
_OVERLAP = 0.5


class Detector:
    """A teacher that finds named boxes in a picture.

    Each of ``names`` is ``NAME``, or ``NAME=WHAT THE DETECTOR CALLS IT``.
    """

    def __init__(
        self, name: str, names: Sequence[str], threshold: float | None, device: torch.device
    ) -> None:
        pairs = [entry.partition("=") for entry in names]
        self._names = {(theirs or ours).strip().lower(): ours for ours, _, theirs in pairs}
        for ours in self._names.values():
            split_name(ours)
        self._detector = BoxDetector(name, device)
        classes = self._detector.classes
        self._threshold = threshold or (_FIXED_THRESHOLD if classes else _OPEN_THRESHOLD)
        if classes:
            if unknown := set(self._names) - set(classes):
                raise SpatioError(
                    f"{name} has no class {min(unknown)!r}. It has: {', '.join(classes)}."
                )
            self._names = self._names or {label: label for label in classes}
        elif not names:
            raise SpatioError(
                f'{name} finds what it is asked for. Name each object: --name "red cup".'
            )

    def __call__(self, shot: Shot, image: np.ndarray) -> list[Box]:
        boxes, scores, labels = self._detector.detect(image, list(self._names), self._threshold)
        rows = np.flatnonzero([label in self._names for label in labels])
        # One thing has one name, however many fit it.
        return [
            Box(self._names[labels[row]], boxes[row].reshape(2, 2) / image.shape[1::-1])
            for row in rows[suppress(boxes[rows], scores[rows], _OVERLAP)]
        ]
