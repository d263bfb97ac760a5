"""SigLIP, which embeds crops and phrases in one space."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image, ImageOps
from spatio_robot import SpatioError
from torch import Tensor
from torch.nn import functional

from spatio_perception.model import hub
from spatio_perception.model.packing import pack

_AT_ONCE = 8
_SIDE = 160  # pixels. It takes half the time of its native 224.
_MARGIN = 0.06  # of a box's longer side, all round
_GREY = (128, 128, 128)


class Siglip:
    def __init__(self, name: str, device: torch.device, dtype: torch.dtype) -> None:
        from transformers import SiglipModel

        if hub.read_config(name).get("model_type") != "siglip":
            raise SpatioError(f"{name} is not a SigLIP model, so it cannot name objects.")
        folder = hub.fetch(name)
        self._model = hub.load_frozen(SiglipModel, folder, dtype).to(device)
        pack(self._model.vision_model.encoder)
        pack(self._model.text_model.encoder)
        self._model.vision_model.head.register_forward_pre_hook(_patches_first)
        self._tokenizer = hub.load_tokenizer(folder)
        self.scale = float(self._model.logit_scale.exp())  # logits for each unit of cosine
        self.width: int = self._model.config.vision_config.hidden_size

    def lacks(self, word: str) -> bool:
        """Return whether a word is too rare to be one token of its vocabulary."""
        return len(self._tokenizer.tokenize(word)) > 1

    @torch.no_grad()
    def embed_texts(self, names: Sequence[str]) -> np.ndarray:
        """Return (N, width) unit vectors for names such as "red mug"."""
        ids = self._tokenizer(
            [f"a photo of a {name}." for name in names],
            padding="max_length",
            max_length=self._model.config.text_config.max_position_embeddings,
            truncation=True,
            split_special_tokens=True,
            return_tensors="pt",
        ).input_ids
        batches = ids.to(self._model.device).split(_AT_ONCE)
        return _unit(torch.cat([self._model.text_model(some).pooler_output for some in batches]))

    @torch.no_grad()
    def embed_crops(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """Return (N, width) unit vectors for what lies in (N, 4) boxes."""
        model, picture = self._model, Image.fromarray(image)
        side, embeddings = (
            min(_SIDE, model.config.vision_config.image_size),
            [np.empty((0, self.width), np.float32)],
        )
        for start in range(0, len(boxes), _AT_ONCE):
            crops = np.stack([_crop(picture, box, side) for box in boxes[start : start + _AT_ONCE]])
            pixels = torch.from_numpy(crops).permute(0, 3, 1, 2) / 127.5 - 1
            embeddings.append(
                _unit(
                    model.vision_model(
                        pixels.to(model.device, model.dtype), interpolate_pos_encoding=True
                    ).pooler_output
                )
            )
        return np.concatenate(embeddings)


def _patches_first(_: object, inputs: tuple[Tensor, ...]) -> tuple[Tensor]:
    """Lay the states out as the pooling head reads them. Otherwise it copies its weights for each patch."""
    return (inputs[0].transpose(0, 1).contiguous().transpose(0, 1),)


def _crop(picture: Image.Image, box: np.ndarray, side: int) -> np.ndarray:
    margin = max(_MARGIN * (box[2:] - box[:2]).max(), 2)
    wider = (box + margin * np.array([-1, -1, 1, 1])).round().clip(0, 2 * picture.size)
    crop = picture.crop(tuple(wider.tolist()))
    thinnest = -(-max(crop.size) // side)  # a sliver would otherwise shrink to nothing
    crop = crop.resize((max(crop.width, thinnest), max(crop.height, thinnest)))
    return np.array(ImageOps.pad(crop, (side, side), Image.Resampling.BICUBIC, _GREY))


def _unit(rows: Tensor) -> np.ndarray:
    return functional.normalize(rows.float(), dim=-1).cpu().numpy()
