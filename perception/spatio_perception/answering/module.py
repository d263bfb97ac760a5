"""The backbone's answers with an open-vocabulary model's answer module on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import numpy as np
import torch

from spatio_perception.answering.answerer import Answer
from spatio_perception.answering.local import LocalAnswerer
from spatio_perception.io.visuals import Visuals
from spatio_perception.model.answer_module import AnswerModule, geometry_features, mark_pixels
from spatio_perception.model.open import OpenModel


class AnswerModuleAnswerer(LocalAnswerer):
    """It is given the pictures and the question, as the backbone alone would be, and nothing more."""

    def __init__(
        self,
        model: OpenModel,
        module: Callable[[], AnswerModule],
        lock: AbstractContextManager[object],
        identity: dict[str, object],
    ) -> None:
        """The ``lock`` keeps other threads off the language model while the module is hooked to it."""
        super().__init__(model.backbone)
        self._model, self._answer_module, self._lock = model, module, lock
        self.identity = {**identity, "spatial": True}

    def _tiles(self, visuals: Visuals) -> list[list[np.ndarray]]:
        return [[image] for image in visuals.images]

    @torch.no_grad()
    def answer(
        self, visuals: Visuals, questions: Sequence[str], max_new_tokens: int = 64
    ) -> list[Answer]:
        backbone = self.backbone
        ids = self._opening(visuals, self._tiles(visuals))[0]
        with self._lock:
            features = torch.stack([geometry_features(self._model, one) for one in visuals.images])
            pixels = mark_pixels(visuals.images, backbone)
            module = self._answer_module()
            condition = module.look(features[None], pixels[None])
            with module.attached(condition, ids == backbone.image_token_id):
                return super().answer(visuals, questions, max_new_tokens)
