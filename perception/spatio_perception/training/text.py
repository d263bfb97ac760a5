"""Training the reader on the frozen language model's states."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from spatio_robot.utils.ranks import Ranks
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from spatio_perception.language.meaning import OPEN_FACETS, PARTS, RELATIONS, UNITS, VERBS, Sentence
from spatio_perception.language.sentences import training_sentences
from spatio_perception.language.vocabulary import Vocabulary
from spatio_perception.model.heads.reader import NAMED, text_states
from spatio_perception.model.spatiolm import SpatioLM
from spatio_perception.training.corpus import Split
from spatio_perception.training.features import FileCache
from spatio_perception.training.loop import Losses, Objective
from spatio_perception.training.targets import NO_CLASS

_SHARD = 64
_WEIGHTS = {"verb": 1.0, "unit": 0.3, "tags": 3.0, "kind": 1.0, "colour": 1.0, "relation": 1.0}


def reader_objective(
    model: SpatioLM, vocabulary: Vocabulary, count: int, folder: Path, ranks: Ranks
) -> Objective:
    """On ``count`` sentences in the model's vocabulary, whose states are cached in ``folder``."""
    config, device = model.config, model.backbone.device
    # Neighbours of a length waste little on padding.
    sentences = sorted(training_sentences(vocabulary, count), key=lambda row: len(row.text))

    def encode(shard: int) -> dict[str, Tensor]:
        batch = sentences[shard * _SHARD :][:_SHARD]
        states, spans = text_states(model.backbone, [row.text for row in batch], config.text_depth)
        tensors = {f"states {row}": rows.half() for row, rows in enumerate(states)}
        return tensors | {
            f"tags {row}": _tags(batch[row], tokens) for row, tokens in enumerate(spans)
        }

    cache = FileCache(folder, device)
    cache.fill(range(-(-count // _SHARD)), encode, ranks, "Caching text states")
    labels: dict[str, Sequence[object]] = {
        "verb": [VERBS.index(row.verb) for row in sentences],
        "unit": [list(UNITS).index(row.unit) for row in sentences],
        "kind": _labels(sentences, "kind", PARTS[:NAMED], vocabulary.kinds + OPEN_FACETS, NO_CLASS),
        "colour": _labels(
            sentences, "colour", PARTS[:NAMED], vocabulary.colours + OPEN_FACETS, NO_CLASS
        ),
        "relation": _labels(
            sentences, "relation", PARTS[NAMED:], RELATIONS, RELATIONS.index("none")
        ),
    }

    def losses_of(rows: Sequence[int], _: int) -> Losses:
        states, tags = (
            [cache.one(f"{name} {row % _SHARD}", row // _SHARD) for row in rows]
            for name in ("states", "tags")
        )
        truth = {
            name: torch.tensor([column[row] for row in rows], device=device)
            for name, column in labels.items()
        }
        truth["tags"] = pad_sequence(tags, batch_first=True, padding_value=NO_CLASS).long()
        return {
            name: functional.cross_entropy(logits.flatten(0, -2), truth[name].flatten())
            for name, logits in vars(model.reader(states)).items()
            if (truth[name] != NO_CLASS).any()
        }

    held_out = np.arange(count) % 50 == 49
    split = Split(np.flatnonzero(~held_out), np.flatnonzero(held_out))
    return Objective(model.reader, losses_of, split, _WEIGHTS)


def _tags(sentence: Sentence, tokens: Sequence[tuple[int, int]]) -> Tensor:
    """A token belongs to the piece that its last character is in."""
    ends = np.cumsum([len(piece.text) for piece in sentence.pieces])
    pieces = (sentence.pieces[np.searchsorted(ends, end)] for _, end in tokens)
    return torch.tensor([(None, *PARTS).index(piece.part) for piece in pieces])


def _labels(
    sentences: Sequence[Sentence],
    field: str,
    parts: Sequence[tuple[str, str]],
    names: Sequence[str],
    absent: int,
) -> list[list[int]]:
    rows = []
    for sentence in sentences:
        said = {
            piece.part: getattr(piece, field) for piece in sentence.pieces if getattr(piece, field)
        }
        rows.append([names.index(said[part]) if part in said else absent for part in parts])
    return rows
