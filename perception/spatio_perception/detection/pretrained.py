"""Boxes from any transformers detector, and masks from SAM 2."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from spatio_robot import SpatioError

from spatio_perception.io.images import stretch
from spatio_perception.model import hub
from spatio_perception.model.packing import pack

OWL_VIT, SAM = "google/owlvit-base-patch32", "facebook/sam2.1-hiera-tiny"
_MASKS_AT_ONCE = 16


class Boxes(NamedTuple):
    boxes: np.ndarray  # (N, 4) left, top, right and bottom, in pixels, within the picture
    scores: np.ndarray  # (N,)
    labels: list[str]


class BoxDetector:
    """``classes`` are a fixed-vocabulary detector's own, and None for one that is given prompts."""

    def __init__(self, name: str, device: torch.device, dtype: torch.dtype = torch.float32) -> None:
        import transformers
        from transformers.models.auto import modeling_auto as auto

        family = hub.read_config(name).get("model_type")
        is_open = family in auto.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES
        if not (is_open or family in auto.MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES):
            raise SpatioError(f"{name} is not an object detector that transformers knows.")
        # OWL-ViT was trained on such captions, and gives a bare noun a fraction of the score.
        self._caption = "a photo of a " * str(family).startswith("owl")
        loader, processor = (
            (transformers.AutoModelForZeroShotObjectDetection, transformers.AutoProcessor)
            if is_open
            else (transformers.AutoModelForObjectDetection, transformers.AutoImageProcessor)
        )
        folder = hub.fetch(name)
        self._model = hub.load_frozen(loader, folder, dtype, attention=None).to(device)
        if family == "owlvit":
            pack(self._model.owlvit.vision_model.encoder)
        self._processor = hub.load_processor(processor, folder)
        labels = self._model.config.id2label.values()
        self.classes = None if is_open else [label.lower() for label in labels if label != "N/A"]

    @torch.no_grad()
    def _run(self, image: np.ndarray, prompts: Sequence[str]) -> Any:
        model = self._model
        text = {} if self.classes else {"text": [[self._caption + prompt for prompt in prompts]]}
        inputs = self._processor(images=Image.fromarray(image), return_tensors="pt", **text)
        outputs = model(**inputs.to(model.device).to(model.dtype))
        outputs.logits, outputs.pred_boxes = outputs.logits.float(), outputs.pred_boxes.float()
        return outputs

    def best_boxes(
        self, image: np.ndarray, prompts: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return OWL-ViT's likeliest box for each of N prompts, as (N, 4), and its (N,) scores."""
        outputs = self._run(image, prompts)
        logits, rows = outputs.logits[0].max(0)
        centres, sides = np.split(outputs.pred_boxes[0, rows].cpu().numpy(), 2, axis=1)
        corners = np.hstack([centres - sides / 2, centres + sides / 2])
        return corners * (2 * image.shape[1::-1]), logits.sigmoid().cpu().numpy()

    def detect(self, image: np.ndarray, prompts: Sequence[str], threshold: float) -> Boxes:
        """Each box is labelled with the prompt or the class that it fits best."""
        model, sizes, outputs = self._model, [image.shape[:2]], self._run(image, prompts)
        if self.classes:
            (found,) = self._processor.post_process_object_detection(
                outputs, threshold=threshold, target_sizes=sizes
            )
            labels = [model.config.id2label[int(label)].lower() for label in found["labels"]]
        else:
            (found,) = self._processor.post_process_grounded_object_detection(
                outputs, threshold=threshold, target_sizes=sizes, text_labels=[list(prompts)]
            )
            labels = list(found["text_labels"])
        boxes = found["boxes"].cpu().double().numpy().clip(0, 2 * image.shape[1::-1])
        rows = np.flatnonzero((boxes[:, 2:] > boxes[:, :2]).all(1))
        return Boxes(
            boxes[rows], found["scores"].cpu().numpy()[rows], [labels[row] for row in rows]
        )


class Segmenter:
    def __init__(self, name: str, device: torch.device, dtype: torch.dtype = torch.float32) -> None:
        from transformers import Sam2Model

        self._model = hub.load_frozen(Sam2Model, hub.fetch(name), dtype).to(device)

    @torch.no_grad()
    def segment(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """Return (N, h, w) mask logits for (N, 4) boxes, each stretched over the whole picture."""
        model, side = self._model, self._model.config.prompt_encoder_config.image_size
        rgb = torch.from_numpy(stretch(image, side, side)) / 255
        pixels = (rgb - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
        embeddings = model.get_image_embeddings(
            pixels.permute(2, 0, 1)[None].to(model.device, model.dtype)
        )
        prompts = torch.tensor(boxes * side / (2 * image.shape[1::-1])).to(
            model.device, model.dtype
        )
        masks = [
            model(
                image_embeddings=embeddings, input_boxes=some[None], multimask_output=False
            ).pred_masks[0, :, 0]
            for some in prompts.split(_MASKS_AT_ONCE)
        ]
        return torch.cat(masks).float().cpu().numpy()
