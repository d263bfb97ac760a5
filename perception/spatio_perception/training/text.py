"""Training the reader on the frozen language model's states."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from spatio_robot.progress import track
from spatio_robot.storage import atomic_path
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from spatio_perception.model.reader import OPEN_FACETS, VERBS, text_states
from spatio_perception.model.spatiolm import SpatioLM
from spatio_perception.training.dataset import Sentence
from spatio_perception.training.loop import Schedule, fit

_SHARD = 1024
_BATCH = 64
_NO_LABEL = -100


def train_reader(
    model: SpatioLM,
    sentences: Sequence[Sentence],
    schedule: Schedule,
    cache: Path,
    state_file: Path,
) -> None:
    # Neighbours of a length waste little on padding.
    sentences = sorted(sentences, key=lambda sentence: len(sentence.text))
    states: list[Tensor] = []
    tags: list[Tensor] = []
    for start in track(range(0, len(sentences), _SHARD), "Caching text states"):
        shard = _cached_shard(
            model, sentences[start : start + _SHARD], cache / f"{start:07d}.safetensors"
        )
        states += shard["states"].split(shard["lengths"].tolist())
        tags += shard["tags"].split(shard["lengths"].tolist())
    device = model.backbone.device
    verbs = torch.tensor([VERBS.index(sentence.verb) for sentence in sentences], device=device)
    kinds = _facet_labels(sentences, "kind", model.config.kinds).to(device)
    colours = _facet_labels(sentences, "colour", model.config.colours).to(device)

    def loss_of(rows: Sequence[int]) -> Tensor:
        logits = model.reader([states[row].to(device, torch.float32) for row in rows])
        tagged = pad_sequence(
            [tags[row] for row in rows], batch_first=True, padding_value=_NO_LABEL
        )
        return (
            functional.cross_entropy(logits.verb, verbs[rows])
            + 3 * functional.cross_entropy(logits.tags.mT, tagged.to(device))
            + functional.cross_entropy(logits.kind.mT, kinds[rows])
            + functional.cross_entropy(logits.colour.mT, colours[rows])
        )

    fit("reader", model.reader, loss_of, len(sentences), schedule, state_file)


def _cached_shard(model: SpatioLM, sentences: Sequence[Sentence], path: Path) -> dict[str, Tensor]:
    if not path.exists():
        states: list[Tensor] = []
        tags: list[int] = []
        for start in range(0, len(sentences), _BATCH):
            batch = sentences[start : start + _BATCH]
            rows, spans = text_states(
                model.backbone, [sentence.text for sentence in batch], model.config.text_depth
            )
            states += rows
            tags += [
                _tag(sentence, end)
                for sentence, tokens in zip(batch, spans, strict=True)
                for _, end in tokens
            ]
        lengths = torch.tensor([len(rows) for rows in states])
        with atomic_path(path) as scratch:
            save_file(
                {
                    "states": torch.cat(states).half().cpu(),
                    "tags": torch.tensor(tags),
                    "lengths": lengths,
                },
                scratch,
            )
    return load_file(path)


def _tag(sentence: Sentence, token_end: int) -> int:
    for tag, mention in enumerate((sentence.object, sentence.destination), 1):
        if mention and mention.start < token_end <= mention.end:
            return tag
    return 0


def _facet_labels(sentences: Sequence[Sentence], facet: str, names: tuple[str, ...]) -> Tensor:
    return torch.tensor(
        [
            [
                (names + OPEN_FACETS).index(getattr(mention, facet)) if mention else _NO_LABEL
                for mention in (sentence.object, sentence.destination)
            ]
            for sentence in sentences
        ]
    )
