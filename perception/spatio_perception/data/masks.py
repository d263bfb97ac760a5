"""Masks for footage, with no names: OWL-ViT finds the objects, and SAM 2 outlines them."""

from __future__ import annotations

import cv2
import numpy as np
import torch
from spatio_robot import Camera

from spatio_perception.data.footage import Shot
from spatio_perception.data.labels import DepthLabel, MaskLabels
from spatio_perception.detection.detectors import Detectors
from spatio_perception.geometry.cloud import heights_above_table
from spatio_perception.scene.segmentation import FIRST_OBJECT, TABLE, UNKNOWN

DEFAULT_MASK_TEACHER = "owlvit+sam"
_MOSTLY_TAKEN = 0.4  # the share of a mask that better ones may cover
_LEVEL = 0.006  # metres from the table's plane, within which a pixel is of the table


class MaskTeacher:
    def __init__(self, choice: str, device: torch.device) -> None:
        self._detectors = Detectors(choice, device, torch.float32)

    def __call__(self, shot: Shot, image: np.ndarray) -> np.ndarray:
        """Return an (H, W) map of the object that each pixel shows, with UNKNOWN for none."""
        owners, count = np.full(image.shape[:2], UNKNOWN, np.uint8), 0
        boxes, segmenter = self._detectors.detect(image).boxes, self._detectors.segmenter
        for logits in segmenter.segment(image, boxes) if segmenter and len(boxes) else ():
            mask = cv2.resize(logits, image.shape[1::-1]) > 0
            if mask.any() and (owners[mask] != UNKNOWN).mean() < _MOSTLY_TAKEN:
                owners[mask & (owners == UNKNOWN)] = FIRST_OBJECT + count
                count += 1
        return owners


def label_masks(owners: np.ndarray, camera: Camera | None, depth: DepthLabel | None) -> MaskLabels:
    """Return mask labels for ``owners``, with the table added where metric depth shows it.

    The objects' 3D boxes stay unknown.
    """
    owners = owners.copy()
    if camera and camera.base_from_camera and depth and depth.kind == "metric":
        heights = heights_above_table(cv2.resize(depth.values, owners.shape[::-1]), camera)
        owners[(owners == UNKNOWN) & (np.abs(heights) < _LEVEL)] = TABLE
    count = int(owners[owners != UNKNOWN].max(initial=FIRST_OBJECT - 1)) + 1 - FIRST_OBJECT
    boxes, traits = (np.full((count, columns), np.nan) for columns in (7, 3))
    return MaskLabels(owners, boxes, traits, [""] * count, [""] * count)
