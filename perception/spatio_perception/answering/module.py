"""The backbone's answers with an open-vocabulary model's answer module on."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from spatio_robot import SpatioError

from spatio_perception import checkpoint
from spatio_perception.answering.answerer import Answer, with_details
from spatio_perception.answering.local import LocalAnswerer
from spatio_perception.io.visuals import Visuals
from spatio_perception.model.answer_module import AnswerModule, geometry_features, mark_pixels
from spatio_perception.model.open import OpenModel


class StoredModule:
    """The answer module in a checkpoint's folder, which is read when it is first needed."""

    def __init__(self, model: OpenModel, folder: Path) -> None:
        self.model, self._folder = model, folder

    @cached_property
    def fingerprint(self) -> str:
        return checkpoint.answer_fingerprint(self._folder)

    @cached_property
    def module(self) -> AnswerModule:
        return checkpoint.load_answer_module(self.model, self._folder)


class AnswerModuleAnswerer(LocalAnswerer):
    """It is given the pictures and the question, as the backbone alone would be, and nothing more."""

    def __init__(self, stored: StoredModule, identity: dict[str, object]) -> None:
        super().__init__(stored.model.backbone)
        self._stored = stored
        self.identity = {**identity, "answer_module": stored.fingerprint, "spatial": True}

    def _tiles(self, visuals: Visuals) -> list[list[np.ndarray]]:
        return [[image] for image in visuals.images]

    @torch.no_grad()
    def answer(
        self, visuals: Visuals, questions: Sequence[str], max_new_tokens: int = 64
    ) -> list[Answer]:
        if others := set(visuals.points) - {"A", "B"}:
            raise SpatioError(
                f"The module knows points A and B, and not {min(others)}. Use those, or --answerer auto."
            )
        backbone, model, images = self.backbone, self._stored.model, visuals.images
        ids = self._opening(visuals, self._tiles(visuals))[0]
        with backbone.lock:
            features, doubts = zip(*(geometry_features(model, one) for one in images), strict=True)
            module, pixels = self._stored.module, mark_pixels(images, backbone)
            condition = module.look(torch.stack(features)[None], pixels[None])
            with module.attached(condition, ids == backbone.image_token_id):
                answers = super().answer(visuals, questions, max_new_tokens)
        warning = " ".join(dict.fromkeys(doubt for own in doubts for doubt in own))
        return [with_details(answer, warning=warning) if warning else answer for answer in answers]
