"""Where the boxes and masks of objects come from, as ``--detector`` chooses."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from spatio_robot import SpatioError

from spatio_perception.detection.pretrained import OWL_VIT, SAM, BoxDetector, Segmenter
from spatio_perception.geometry.boxes import areas, suppress
from spatio_perception.model import hub

OWN = "spatiolm"
DEFAULT_DETECTOR = "spatiolm+owlvit"
_SHORT_NAMES = {"owlvit": OWL_VIT, "sam": SAM}
# Words for things in general, so that what is found does not depend on what is asked for.
_ANYTHING = ("object", "tool", "container", "toy", "food", "dish", "package")
_OPEN_THRESHOLD, _FIXED_THRESHOLD = 0.01, 0.3  # the two sorts score on different scales
_MOST_BOXES = 20
_LARGEST = 0.5  # the share of the picture, beyond which a box is of the table itself


class Detections(NamedTuple):
    boxes: np.ndarray  # (N, 4) left, top, right and bottom, in pixels, best first
    scores: np.ndarray  # (N,)


class Detectors:
    """Parts joined by "+": "spatiolm", "owlvit", "sam", or a transformers model's folder or hub id.

    Each detector adds boxes. Their masks are SAM 2's if it is named, and else SpatioLM's.
    """

    def __init__(self, choice: str, device: torch.device, dtype: torch.dtype) -> None:
        parts = [_SHORT_NAMES.get(part.strip().lower(), part.strip()) for part in choice.split("+")]
        self.uses_own = OWN in map(str.lower, parts)
        self.segmenter: Segmenter | None = None
        self._others: list[BoxDetector] = []
        for name in (part for part in dict.fromkeys(parts) if part.lower() != OWN):
            try:
                hub.is_hub_id(name or ".none")
            except SpatioError:
                raise SpatioError(
                    f"Unknown detector {name!r}. Join spatiolm, owlvit, sam or a model's hub id with +."
                ) from None
            if str(hub.read_config(name).get("model_type")).startswith("sam2"):
                self.segmenter = Segmenter(name, device, dtype)
            else:
                self._others.append(BoxDetector(name, device, dtype))
        if not (self.uses_own or self._others):
            raise SpatioError("SAM gives masks for another detector's boxes. Try owlvit+sam.")

    def detect(self, image: np.ndarray) -> Detections:
        """Return the boxes of the detectors other than SpatioLM, with no classes."""
        boxes, scores = np.empty((0, 4)), np.empty(0)
        for detector in self._others:
            found = detector.detect(
                image, _ANYTHING, _FIXED_THRESHOLD if detector.classes else _OPEN_THRESHOLD
            )
            boxes, scores = np.vstack([boxes, found.boxes]), np.append(scores, found.scores)
        small = areas(boxes) < _LARGEST * image.shape[0] * image.shape[1]
        kept = suppress(boxes[small], scores[small], 0.5)[:_MOST_BOXES]
        return Detections(boxes[small][kept], scores[small][kept])
