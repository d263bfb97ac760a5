"""Boxes from any transformers detector, with an open vocabulary or a fixed one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from spatio_robot import SpatioError

from spatio_perception.data.boxes import Box, split_name
from spatio_perception.data.footage import Shot
from spatio_perception.model import hub

DEFAULT_DETECTOR = "google/owlvit-base-patch32"
_OPEN_THRESHOLD, _FIXED_THRESHOLD = 0.1, 0.7  # the two sorts score on different scales
_OVERLAP = 0.5


class Detector:
    """Each of ``names`` is ``NAME``, or ``NAME=WHAT THE DETECTOR CALLS IT``."""

    def __init__(
        self, name: str, names: Sequence[str], threshold: float | None, device: torch.device
    ) -> None:
        import transformers
        from transformers.models.auto import modeling_auto as auto

        family = hub.read_config(name).get("model_type")
        self._is_open = family in auto.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES
        if not (self._is_open or family in auto.MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES):
            raise SpatioError(f"{name} is not an object detector that transformers knows.")
        pairs = [entry.partition("=") for entry in names]
        # OWL-ViT was trained on such captions, and gives a bare noun a fraction of the score.
        caption = "a photo of a " * str(family).startswith("owl")
        self._names = {
            caption + (theirs or ours).strip().lower(): ours for ours, _, theirs in pairs
        }
        for ours in self._names.values():
            split_name(ours)
        if self._is_open and not names:
            raise SpatioError(
                f'{name} finds what it is asked for. Name each object: --name "red cup".'
            )
        folder = hub.fetch(name)
        loader = (
            transformers.AutoModelForZeroShotObjectDetection
            if self._is_open
            else transformers.AutoModelForObjectDetection
        )
        self._model = hub.load_frozen(loader, folder, torch.float32, attention=None).to(device)
        self._processor = hub.load_processor(
            transformers.AutoProcessor if self._is_open else transformers.AutoImageProcessor, folder
        )
        self._threshold = threshold or (_OPEN_THRESHOLD if self._is_open else _FIXED_THRESHOLD)
        if not self._is_open:
            classes = [
                label.lower() for label in self._model.config.id2label.values() if label != "N/A"
            ]
            if unknown := set(self._names) - set(classes):
                raise SpatioError(
                    f"{name} has no class {min(unknown)!r}. It has: {', '.join(classes)}."
                )
            self._names = self._names or {label: label for label in classes}

    @torch.no_grad()
    def __call__(self, shot: Shot, image: np.ndarray) -> list[Box]:
        found, labels = self._detect(image)
        rows = [row for row, label in enumerate(labels) if label in self._names]
        corners = found["boxes"][rows].cpu().numpy().reshape(-1, 2, 2).astype(float)
        corners = (corners / image.shape[1::-1]).clip(0, 1)
        sized = np.concatenate([corners[:, 0], corners[:, 1] - corners[:, 0]], axis=1)
        # One thing has one name, however many fit it.
        kept = cv2.dnn.NMSBoxes(sized.tolist(), found["scores"][rows].tolist(), 0.0, _OVERLAP)
        return [
            Box(self._names[labels[rows[index]]], corners[index])
            for index in kept
            if sized[index, 2:].min() > 0
        ]

    def _detect(self, image: np.ndarray) -> tuple[dict[str, Any], list[str]]:
        from PIL import Image

        model, sizes, prompts = self._model, [image.shape[:2]], list(self._names)
        text = {"text": [prompts]} if self._is_open else {}
        inputs = self._processor(images=Image.fromarray(image), return_tensors="pt", **text).to(
            model.device
        )
        outputs = model(**inputs)
        if self._is_open:
            found = self._processor.post_process_grounded_object_detection(
                outputs, threshold=self._threshold, target_sizes=sizes, text_labels=[prompts]
            )[0]
            return found, list(found["text_labels"])
        found = self._processor.post_process_object_detection(
            outputs, threshold=self._threshold, target_sizes=sizes
        )[0]
        return found, [model.config.id2label[int(label)].lower() for label in found["labels"]]
