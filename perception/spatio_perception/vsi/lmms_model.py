"""Any of Spatio's answerers as an lmms-eval model. Questions on one video share its prefill."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from accelerate import Accelerator
from lmms_eval.api.model import lmms
from spatio_robot import SpatioError
from spatio_robot.utils.progress import track

from spatio_perception.answering.files import open_media
from spatio_perception.io.video import Video, check_sampling
from spatio_perception.io.visuals import Visuals
from spatio_perception.loading import load_answerer
from spatio_perception.model.shipped import FOR_VIDEOS


class SpatioModel(lmms):
    """Spatio as an lmms-eval model.

    Use it as ``--model spatio --model_args pretrained=M,frames=N,sampler=S,dtype=D,spatial=False``.
    """

    is_simple = True

    def __init__(
        self,
        pretrained: str | None = None,
        frames: int | None = None,
        sampler: str | None = None,
        dtype: str = "auto",
        spatial: bool = True,
        device: str | None = None,
        batch_size: object = None,
        max_batch_size: object = None,
    ) -> None:
        super().__init__()
        check_sampling(sampler, frames)
        self.accelerator = Accelerator()
        self._rank = self.accelerator.process_index
        self._world_size = self.accelerator.num_processes
        self.device = device if device and self._world_size == 1 else str(self.accelerator.device)
        self._model = load_answerer(pretrained or FOR_VIDEOS, self.device, dtype, spatial)
        self._sampling = sampler or self._model.sampler, frames or self._model.frames

    def generate_until(self, requests: Sequence[Any]) -> list[str]:
        groups: dict[object, list[int]] = {}
        for index, request in enumerate(requests):
            media = self._media(request)
            files = tuple(media) if all(isinstance(item, str) for item in media) else index
            groups.setdefault((files, repr(request.args[1])), []).append(index)
        replies = [""] * len(requests)
        for indices in track(list(groups.values()), "Answering"):
            first = requests[indices[0]]
            settings = first.args[1]
            if settings.get("do_sample") or (settings.get("num_beams") or 1) > 1:
                raise SpatioError("Spatio decodes greedily, and this task asks for something else.")
            answers = self._model.answer(
                self._visuals(self._media(first)),
                [requests[index].args[0] for index in indices],
                settings.get("max_new_tokens", 64),
            )
            for index, answer in zip(indices, answers, strict=True):
                replies[index] = answer.text
        return replies

    def _media(self, request: Any) -> list[Any]:
        _, _, to_visual, row, task, split = request.args
        return list(to_visual(self.task_dict[task][split][row]) or ())

    def _visuals(self, media: Sequence[Any]) -> Visuals:
        if not all(isinstance(item, str) for item in media):
            return Visuals([np.array(image.convert("RGB")) for image in media])
        opened = open_media([Path(item) for item in media], as_video=False)
        return opened.read(opened.sample(*self._sampling)) if isinstance(opened, Video) else opened

    def loglikelihood(self, requests: Sequence[Any]) -> list[tuple[float, bool]]:
        raise SpatioError("Spatio's lmms-eval model serves generate_until tasks alone.")

    generate_until_multi_round = loglikelihood
