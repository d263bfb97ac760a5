"""The text half of the grounding head. It reads the frozen language model's states.

A phrase becomes a distribution over colours and one over kinds, each followed by "any" and
"unknown". An instance matches as far as its own two distributions agree with those.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import rnn

from spatio_perception.model.backbone import Backbone
from spatio_perception.model.instances import Instance

VERBS = ("lift", "put", "name", "other")
OPEN_FACETS = ("any", "unknown")
ROLES = ("object", "destination")  # a token's tag is its role's index plus one, or 0


@torch.no_grad()
def text_states(
    backbone: Backbone, texts: Sequence[str], depth: int
) -> tuple[list[Tensor], list[list[tuple[int, int]]]]:
    """Per text: (tokens, 2 * width) embeddings and deep states, and each token's characters."""
    # The leading space makes the first word the same token as anywhere else.
    encoded = backbone.tokenizer(
        [" " + text for text in texts],
        add_special_tokens=False,
        return_offsets_mapping=True,
        split_special_tokens=True,
    )
    first = backbone.prompt_ids(0, 0)[:1]  # the first position's state is an attention sink
    rows = [torch.cat([first, torch.tensor(ids, device=first.device)]) for ids in encoded.input_ids]
    # Attention is causal, so padding at the end changes nothing before it.
    embedded = backbone.language_model.get_input_embeddings()(
        rnn.pad_sequence(rows, batch_first=True)
    )
    layers = (embedded.float(), backbone.run_layers(embedded, 0, depth).float())
    states = torch.cat([functional.layer_norm(layer, layer.shape[-1:]) for layer in layers], dim=-1)
    spans = [[(max(0, start - 1), end - 1) for start, end in row] for row in encoded.offset_mapping]
    return [states[index, 1 : len(row)] for index, row in enumerate(rows)], spans


@dataclass(frozen=True)
class ReaderLogits:
    verb: Tensor  # (B, verbs)
    tags: Tensor  # (B, tokens, 1 + roles)
    kind: Tensor  # (B, roles, kinds + 2)
    colour: Tensor  # (B, roles, colours + 2)


class Reader(nn.Module):
    def __init__(self, text_width: int, width: int, kinds: int, colours: int) -> None:
        super().__init__()
        self._facets = [kinds + len(OPEN_FACETS), colours + len(OPEN_FACETS)]
        self.entry = nn.Sequential(
            nn.Dropout(0.15), nn.Linear(2 * text_width, width), nn.GELU(), nn.Dropout(0.1)
        )
        self.context = nn.LSTM(
            width, width // 2, num_layers=2, bidirectional=True, batch_first=True
        )
        self.tags = nn.Linear(width, 1 + len(ROLES))
        self.verb = nn.Linear(width, len(VERBS))
        # Facets rest on the words themselves, so a new sentence pattern cannot recolour a thing.
        self.words = nn.Sequential(
            nn.Linear(text_width, width), nn.GELU(), nn.Linear(width, width), nn.ReLU()
        )
        self.facets = nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.Linear(width, sum(self._facets))
        )

    def forward(self, states: Sequence[Tensor]) -> ReaderLogits:
        lengths = torch.tensor([len(rows) for rows in states])
        padded = rnn.pad_sequence(list(states), batch_first=True)
        real = (torch.arange(padded.shape[1]) < lengths[:, None]).to(padded.device)[..., None]
        packed = rnn.pack_padded_sequence(
            self.entry(padded), lengths, batch_first=True, enforce_sorted=False
        )
        context, _ = rnn.pad_packed_sequence(self.context(packed)[0], batch_first=True)
        tags = self.tags(context)
        in_role = (tags.softmax(-1)[..., 1:] * real).detach()
        words = self.words(padded.chunk(2, dim=-1)[0])
        kind, colour = self.facets((in_role[..., None] * words[:, :, None]).amax(1)).split(
            self._facets, dim=-1
        )
        return ReaderLogits(self.verb(context.masked_fill(~real, -1).amax(1)), tags, kind, colour)


@dataclass(frozen=True, eq=False)
class Phrase:
    """The words that name a thing, and what the model takes them to mean."""

    text: str
    kind: np.ndarray
    colour: np.ndarray

    @property
    def known(self) -> bool:
        """Whether the weights know its words."""
        return bool((1 - self.kind[-1]) * (1 - self.colour[-1]) > 0.5)

    def score(self, instance: Instance) -> float:
        """The probability that the instance is there and is such a thing."""
        kind = self.kind[:-2] @ instance.kind + self.kind[-2]
        colour = self.colour[:-2] @ instance.colour + self.colour[-2]
        return float(instance.presence * kind * colour)


@dataclass(frozen=True, eq=False)
class Reading:
    """A sentence as understood. ``verb`` is one of ``VERBS``."""

    text: str
    verb: str
    confidence: float
    object: Phrase | None
    destination: Phrase | None


def decode_reading(logits: ReaderLogits, text: str, spans: Sequence[tuple[int, int]]) -> Reading:
    """The reading of a batch of one."""
    tags = logits.tags[0].argmax(-1).tolist()
    phrases: list[Phrase | None] = []
    for role in range(len(ROLES)):
        words = [span for span, tag in zip(spans, tags, strict=True) if tag == role + 1]
        kind, colour = (
            facet[0, role].softmax(0).cpu().numpy() for facet in (logits.kind, logits.colour)
        )
        phrases.append(
            Phrase(text[words[0][0] : words[-1][1]].strip(), kind, colour) if words else None
        )
    confidence, verb = logits.verb[0].softmax(0).max(0)
    return Reading(text, VERBS[int(verb)], float(confidence), *phrases)
