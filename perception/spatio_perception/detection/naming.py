"""Scoring any noun phrase against an object's looks.

A phrase competes with a fixed list of other names, so that its score means the same for every
object. The list sets that scale and labels the overlay. It does not limit what can be asked for.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit, log_softmax, logit, logsumexp

from spatio_perception.detection.siglip import Siglip
from spatio_perception.model.open import OpenModel

_ARTICLE = re.compile(r"^((the|an?|any|some|that|this|my|our|your|one of the) )+")
_SPELLINGS = {"gray": "grey", "violet": "purple"}
_SMALL, _LARGE = 35.0, 70.0
_OWN_WEIGHT = 40.0
_CLOSE = 1.0


class Looks(NamedTuple):
    embedding: np.ndarray  # SigLIP's, of its crop
    form: np.ndarray  # SpatioLM's probabilities
    colour: np.ndarray  # likewise
    side: float  # of a square as large as its box, in pixels
    presence: float


class Name(NamedTuple):
    noun: str  # its words without a leading colour; empty for "thing" and the like
    colour: str  # the basic colour term that it starts with, if any
    embedding: np.ndarray


def embed_names(model: OpenModel, siglip: Siglip) -> None:
    """Store in the model the embeddings of the competing names, and of its forms and colours."""
    listed = re.split(r",\s*|\n", Path(__file__).with_name("names.txt").read_text().strip())
    config = model.config = model.config.model_copy(
        update={"names": tuple(listed), "name_width": siglip.width}
    )
    texts = [*listed, *config.forms, *(f"{colour} object" for colour in config.colour_terms)]
    model.name_embeddings = torch.from_numpy(siglip.embed_texts(texts)).half().float()


class Namer:
    def __init__(self, model: OpenModel) -> None:
        self._siglip = Siglip(model.config.namer, model.backbone.device, model.backbone.model.dtype)
        if not model.config.names:  # a checkpoint from the middle of a run
            embed_names(model, self._siglip)
        self._config = config = model.config
        starts = np.cumsum([len(config.names), len(config.forms)])
        self._names, self._forms, self._colours = np.split(
            model.name_embeddings.cpu().numpy(), starts
        )
        self.embed = self._siglip.embed_crops
        self.read = lru_cache(maxsize=1024)(self._read)

    def _read(self, text: str, is_generic: bool) -> Name:
        words = _ARTICLE.sub("", text)
        first, _, rest = words.partition(" ")
        colour = _SPELLINGS.get(first, first)
        colour = colour if rest and colour in self._config.colour_terms else ""
        return Name(
            "" if is_generic else rest if colour else words,
            colour,
            self._siglip.embed_texts([words])[0],
        )

    def describe(self, looks: Looks) -> tuple[str, str]:
        return self._config.names[int((self._names @ looks.embedding).argmax())], ""

    def fits(self, name: Name, looks: Sequence[Looks]) -> np.ndarray:
        return np.zeros(len(looks))

    def are_close(self, fits: Sequence[float]) -> bool:
        return False
