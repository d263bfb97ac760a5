"""Scoring any noun phrase against an object's looks.

A phrase competes with a fixed list of other names, so that its score means the same for every
object. The list sets that scale and labels the overlay. It does not limit what can be asked for.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit, log_softmax, logsumexp, softmax

from spatio_perception.detection.siglip import Siglip
from spatio_perception.language.names import NAMES
from spatio_perception.model.open import OpenModel

_ARTICLE = re.compile(r"^((the|an?|any|some|that|this|my|our|your|one of the) )+")
_ADJECTIVE_ENDINGS = ("ed", "ing", "y", "ish", "ent", "ic", "al", "ous", "ful", "less")
_SPELLINGS = {"gray": "grey", "violet": "purple"}
# Weights near those of a logistic regression on photographs: of the whole phrase and of its noun
# against the listed names, of the two judges of colour, and of the mask's quality.
_WHOLE, _NOUN, _COLOUR, _OWN_COLOUR, _PRESENCE = 0.85, 0.45, 0.7, 0.45, 1.8
# These set the threshold, which accepts about one absent phrase in twenty.
_OFFSET, _NAMES_COLOUR = 4.6, 1.0
# A word such as "wooden" may lower a crop's logit by _LEAST_GAIN. Each logit more costs _DESCRIPTION.
_DESCRIPTION, _LEAST_GAIN = 8.0, 0.9
_TEMPERATURE = 4.0
_SMALL, _LARGE = 50.0, 100.0  # pixels across, between which SigLIP takes over from SpatioLM
_LEAST_OWN_SHARE = 0.35
# The cosines above which a noun means one of SpatioLM's forms, and below which it means none.
_SAME_WORD, _OTHER_WORD = 0.935, 0.9
_UNLIKELY = 0.02  # added to SpatioLM's probabilities, as it is too sure of itself on photographs
_UNLIKELY_IF_LARGE = 0.12
# A large thing with a pattern of these shades may be called any of them. If the word lowers its logit
# by nothing, it fits as the bare noun does, less _UNCONFIRMED. Each logit less costs _CLASH.
_SHADES = ("black", "grey", "white")
_UNCONFIRMED, _CLASH = 1.0, 2.0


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
    noun_embedding: np.ndarray
    # Of "red cube" for "red wooden cube". None unless words describe one of SpatioLM's forms.
    plain_embedding: np.ndarray | None
    # "Red mug" for "hornsea red mug". A picture seldom shows a maker's or a place's name.
    unbranded: Name | None = None


def embed_names(model: OpenModel, siglip: Siglip) -> None:
    """Store in the model the embeddings of the competing names, and of its forms and colours."""
    config = model.config = model.config.model_copy(
        update={"names": NAMES, "name_width": siglip.width}
    )
    texts = [*NAMES, *config.forms, *(f"{colour} object" for colour in config.colour_terms)]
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
        noun = rest if colour else words
        embeddings = self._siglip.embed_texts(list(dict.fromkeys([words, noun])))
        head, plain = noun.rpartition(" ")[2], None
        if head != noun and head.replace("block", "cube") in self._config.forms:
            plain = self._siglip.embed_texts([f"{colour} {head}".strip()])[0]
        is_branded = (
            any(rest.startswith(f"{term} ") for term in self._config.colour_terms)
            and not first.endswith(_ADJECTIVE_ENDINGS)
            and self._siglip.lacks(first)
        )
        unbranded = self.read(rest, is_generic) if is_branded else None
        noun = "" if is_generic else noun
        return Name(noun, colour, embeddings[0], embeddings[-1], plain, unbranded)

    def describe(self, looks: Looks) -> tuple[str, str]:
        """Return the likeliest of the listed names, and the colour term if one prevails."""
        config, form = self._config, int(looks.form.argmax())
        kind = config.names[int((self._names @ looks.embedding).argmax())]
        if looks.side < _SMALL and form < len(config.forms):
            kind = config.forms[form]
        if not config.colour_terms:
            return kind, ""
        colours = softmax(self._colour_evidence([looks])[0])
        return kind, config.colour_terms[colours.argmax()] if colours.max() > 0.6 else ""

    def fits(self, name: Name, looks: Sequence[Looks]) -> np.ndarray:
        """Return how well each object fits the name, from 0 to 1. From 0.5 it is a match."""
        if not looks:
            return np.empty(0)
        return expit(self._best_evidence(name, looks) / _TEMPERATURE)

    def _best_evidence(self, name: Name, looks: Sequence[Looks]) -> np.ndarray:
        evidence = self._evidence(name, looks)
        if name.unbranded:
            return np.maximum(evidence, self._best_evidence(name.unbranded, looks) - _UNCONFIRMED)
        if not (name.colour in _SHADES and name.noun):
            return evidence
        crops = self._siglip.scale * np.array([one.embedding for one in looks])
        gain = crops @ (name.embedding - name.noun_embedding)
        bare = self._evidence(self.read(name.noun, False), looks)
        lenient = bare - _UNCONFIRMED + _CLASH * gain.clip(max=0)
        largeness = np.interp([one.side for one in looks], [_SMALL, _LARGE], [0, 1])
        terms = np.array(self._config.colour_terms)[(crops @ self._colours.T).argmax(1)]
        return evidence + np.isin(terms, _SHADES) * largeness * (lenient - evidence).clip(min=0)

    def _evidence(self, name: Name, looks: Sequence[Looks]) -> np.ndarray:
        crops = self._siglip.scale * np.array([one.embedding for one in looks])
        rivals = logsumexp(crops @ self._names.T, axis=1)
        evidence = _WHOLE * (crops @ name.embedding - rivals) + _NOUN * (
            crops @ name.noun_embedding - rivals
        )
        evidence = evidence + _OFFSET + _PRESENCE * np.array([one.presence for one in looks])
        smallness = np.interp([one.side for one in looks], [_SMALL, _LARGE], [1, 0])
        forms, likeness = np.array([one.form for one in looks]), self._forms @ name.noun_embedding
        own_colour = np.zeros(len(looks))
        if name.colour:
            term = self._config.colour_terms.index(name.colour)
            own_colour = np.log([one.colour[term] + _UNLIKELY for one in looks])
            evidence += _NAMES_COLOUR + self._colour_evidence(looks)[:, term]
        # SigLIP cannot tell a cube from a cylinder in a few dozen pixels, and SpatioLM can.
        if not name.noun:
            evidence = 5 + (
                2 * self._colour_evidence(looks)[:, term] if name.colour else own_colour
            )
        elif likeness.max(initial=0) > _SAME_WORD:
            # A large thing's form, such as a deep plate's, is SigLIP's to deny.
            likely = forms[:, likeness.argmax()] + _UNLIKELY + _UNLIKELY_IF_LARGE * (1 - smallness)
            own = 7 + 5 * (np.log(likely.clip(max=1 + _UNLIKELY)) + own_colour)
            evidence += np.maximum(0.85 * smallness, _LEAST_OWN_SHARE * (1 - forms[:, -1])) * (
                own - evidence
            )
        elif likeness.max(initial=0) < _OTHER_WORD:
            evidence += 0.5 * smallness * np.log(forms[:, -1] + _UNLIKELY)
        if name.plain_embedding is not None:
            # A cube is so plainly a cube that "wooden" would otherwise count for nothing.
            gain = crops @ (name.embedding - name.plain_embedding)
            evidence += _DESCRIPTION * (gain + _LEAST_GAIN).clip(max=0)
        return evidence

    def _colour_evidence(self, looks: Sequence[Looks]) -> np.ndarray:
        """Return (N, colour terms) weighted log probabilities, by SigLIP and by SpatioLM."""
        logits = self._siglip.scale * np.array([one.embedding for one in looks]) @ self._colours.T
        own = np.log(np.array([one.colour for one in looks]) + _UNLIKELY)
        return _COLOUR * log_softmax(logits, axis=1) + _OWN_COLOUR * own
