"""What a user would build instead: OWL-ViT and SAM 2.1, in stock float32 transformers.

Run as a program with a picture and phrases, it is the baseline for a cold start.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from spatio_perception import load_image
from spatio_perception.detection.pretrained import OWL_VIT, SAM, BoxDetector, Segmenter

NAME = "OWL-ViT with SAM 2.1, in float32"


class OwlSam:
    """It masks the named things alone, and gives no depth. So it does less than a Scene needs."""

    def __init__(self, device: torch.device) -> None:
        self._detector, self._segmenter = BoxDetector(OWL_VIT, device), Segmenter(SAM, device)

    def __call__(self, image: np.ndarray, names: Sequence[str]) -> np.ndarray:
        """Return the (N, 2) pixel at the middle of each name's mask."""
        boxes, _ = self._detector.best_boxes(image, names)
        masks = self._segmenter.segment(image, boxes)
        middles = [np.argwhere(mask >= min(0, mask.max())).mean(0) for mask in masks]
        return (np.array(middles) * image.shape[:2] / masks.shape[1:])[:, ::-1]


if __name__ == "__main__":
    print(OwlSam(torch.device("cpu"))(load_image(Path(sys.argv[1])), sys.argv[2:]))
