"""Boxes in a picture: their left, top, right and bottom edges, in pixels."""

from __future__ import annotations

import cv2
import numpy as np


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the (N, M) intersection over union of (N, 4) and (M, 4) boxes."""
    low = np.maximum(first[:, None, :2], second[:, :2])
    shared = (np.minimum(first[:, None, 2:], second[:, 2:]) - low).clip(min=0).prod(-1)
    return shared / (areas(first)[:, None] + areas(second) - shared + 1e-9)


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).prod(-1)


def suppress(boxes: np.ndarray, scores: np.ndarray, overlap: float) -> np.ndarray:
    """Return the indices of the boxes that survive non-maximum suppression, best first.

    ``overlap`` is the largest intersection over union that is allowed with a better box.
    """
    sized = np.column_stack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    return np.array(cv2.dnn.NMSBoxes(sized.tolist(), scores.tolist(), 0.0, overlap), int)


def box_of(mask: np.ndarray) -> np.ndarray:
    """Return the (4,) integer bounding box of an (H, W) mask's true values."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return np.array([left, top, left + width, top + height])


def side_of(box: np.ndarray) -> float:
    """Return the side in pixels of a square that is as large as a (4,) box."""
    return float(np.sqrt((box[2:] - box[:2]).prod()))
