"""The text half of the grounding head. It reads the frozen language model's states.

A phrase becomes a distribution over colours and one over kinds, each followed by "any" and
"unknown".
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import rnn

from spatio_perception.language.meaning import OPEN_FACETS, PARTS, RELATIONS, ROLES, UNITS, VERBS
from spatio_perception.language.reading import Phrase, Reading
from spatio_perception.model.backbones.base import Backbone

NAMED = 2 * len(ROLES)  # the first parts: names and anchors, which have a kind and a colour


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
    unit: Tensor  # (B, units)
    tags: Tensor  # (B, tokens, 1 + parts)
    kind: Tensor  # (B, NAMED, kinds + 2)
    colour: Tensor  # (B, NAMED, colours + 2)
    relation: Tensor  # (B, roles, relations)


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
        self.tags = nn.Linear(width, 1 + len(PARTS))
        self.verb = nn.Linear(width, len(VERBS))
        self.unit = nn.Linear(width, len(UNITS))
        self.relation = nn.Linear(2 * width, len(RELATIONS))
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
        in_part = (tags.softmax(-1)[..., 1:] * real).detach()[..., None]
        words = self.words(padded.chunk(2, dim=-1)[0])
        named = (in_part[:, :, :NAMED] * words[:, :, None]).amax(1)
        placed = (in_part[:, :, NAMED:] * torch.cat([words, context + 1], dim=-1)[:, :, None]).amax(
            1
        )
        kind, colour = self.facets(named).split(self._facets, dim=-1)
        return ReaderLogits(
            self.verb(context.masked_fill(~real, -1).amax(1)),
            self.unit((words * real).amax(1)),
            tags,
            kind,
            colour,
            self.relation(placed),
        )


def decode_reading(logits: ReaderLogits, text: str, spans: Sequence[tuple[int, int]]) -> Reading:
    """The reading of a batch of one."""
    parts = [(None, *PARTS)[tag] for tag in logits.tags[0].argmax(-1).tolist()]
    confidence, verb = (value.item() for value in logits.verb[0].softmax(0).max(0))

    def words_of(*wanted: tuple[str, str]) -> str:
        found = [span for span, part in zip(spans, parts, strict=True) if part in wanted]
        return text[found[0][0] : found[-1][1]].strip() if found else ""

    def named(part: tuple[str, str]) -> Phrase | None:
        facets = (
            facet[0, PARTS.index(part)].softmax(0).cpu().numpy()
            for facet in (logits.kind, logits.colour)
        )
        return (
            Phrase(words_of(part), next(facets), next(facets), name=words_of(part))
            if part in parts
            else None
        )

    phrases = []
    for index, role in enumerate(ROLES):
        phrase, anchor = named(("name", role)), named(("anchor", role))
        sureness, choice = logits.relation[0, index].softmax(0).max(0)
        relation = RELATIONS[int(choice)]
        # A place that is only half understood must not leave just any such thing to be taken.
        whole = (
            anchor is not None
            if relation in ("nearest", "farthest")
            else anchor is None or relation != "none"
        )
        confidence = min(
            confidence, float(sureness) * (whole and (phrase is not None or relation == "none"))
        )
        words = words_of(*(part for part in PARTS if part[1] == role))
        phrases.append(phrase and replace(phrase, text=words, relation=relation, anchor=anchor))
    return Reading(
        text,
        VERBS[int(verb)],
        confidence,
        phrases[0],
        phrases[1],
        list(UNITS)[int(logits.unit[0].argmax())],
    )
