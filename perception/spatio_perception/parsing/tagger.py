"""Giving each word of an instruction its part: a small pretrained encoder with low-rank adapters."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel
from spatio_robot.utils.settings_file import read_settings
from spatio_robot.utils.storage import write_document
from torch import Tensor, nn

from spatio_perception.checkpoint import WEIGHTS_FILE, load_state, save_state
from spatio_perception.model import hub
from spatio_perception.model.low_rank import LowRank, projections
from spatio_perception.parsing.tags import TAGS

CONFIG_FILE = "parser.json"
# Training sentences are short, so a long instruction is tagged in windows that end with a clause.
_WINDOW, _LONGEST_WINDOW = 30, 70  # words
_BREAKS = {".", ";", "!", "?", ","}


class TaggerConfig(BaseModel, extra="forbid"):
    encoder: str = "distilbert/distilbert-base-uncased"  # a DistilBERT
    rank: int = 24
    unadapted_layers: int = 1
    tags: tuple[str, ...] = TAGS


class Tagger(nn.Module):
    """A network that tags each word of an instruction.

    Its saved state is the adapters and the head, without the frozen encoder.
    """

    def __init__(self, config: TaggerConfig) -> None:
        from transformers import AutoModel

        super().__init__()
        self.config, folder = config, hub.fetch(config.encoder)
        self._tokenizer = hub.load_tokenizer(folder).backend_tokenizer
        self._tokenizer.enable_padding()
        self._tokenizer.enable_truncation(512)
        encoder = hub.load_frozen(AutoModel, folder, torch.float32, "eager")
        self._frozen = (encoder,)
        blocks = encoder.transformer.layer[config.unadapted_layers :]
        layers = projections(blocks, "q_lin", "k_lin", "v_lin", "lin2")
        self.adapters = LowRank(layers, rank=config.rank, alpha=config.rank)
        self.head = nn.Linear(encoder.config.hidden_size, len(config.tags))

    @classmethod
    def load(cls, folder: Path) -> Tagger:
        tagger = cls(read_settings(TaggerConfig, folder / CONFIG_FILE))
        load_state(tagger, folder / WEIGHTS_FILE, CONFIG_FILE)
        return tagger.requires_grad_(False)

    def save(self, folder: Path) -> None:
        save_state(self, folder / WEIGHTS_FILE)
        write_document(folder / CONFIG_FILE, self.config.model_dump())

    @property
    def encoder(self) -> nn.Module:
        return self._frozen[0]

    @property
    def vocabulary(self) -> list[str]:
        """The encoder's whole words of four or more plain letters."""
        known = self._tokenizer.get_vocab()
        return sorted(word for word in known if word.isascii() and word.isalpha() and len(word) > 3)

    def is_word(self, word: str) -> bool:
        """Return whether the word is a single token, as most common English words are."""
        return self._tokenizer.token_to_id(word) is not None

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """Return (words of all the sentences, tags) logits. A word's state is the mean of its pieces'."""
        encodings = self._tokenizer.encode_batch(list(map(list, sentences)), is_pretokenized=True)
        ids = torch.tensor([one.ids for one in encodings])
        mask = torch.tensor([one.attention_mask for one in encodings])
        with self.adapters.attached():
            logits = self.head(self.encoder(ids, mask).last_hidden_state.float())
        starts = np.cumsum([0, *map(len, sentences)])
        # Padding and special pieces go to one more row, which is dropped.
        rows = torch.tensor(
            [
                starts[-1] if word is None else start + word
                for one, start in zip(encodings, starts, strict=False)
                for word in one.word_ids
            ]
        )
        sums = logits.new_zeros(starts[-1] + 1, logits.shape[-1])
        sums = sums.index_add(0, rows, logits.flatten(0, 1))
        return (sums / rows.bincount(minlength=len(sums)).clamp(min=1)[:, None])[:-1]

    @torch.inference_mode()
    def probabilities(self, words: Sequence[str]) -> np.ndarray:
        """Return (words, tags) probabilities."""
        windows: list[list[str]] = [[]]
        for word in words:
            last = windows[-1]
            at_break = len(last) >= _WINDOW and (last[-1] in _BREAKS or word == "then")
            if at_break or len(last) >= _LONGEST_WINDOW:
                windows.append([])
            windows[-1].append(word)
        if len(windows) > 1 and len(windows[-1]) < _WINDOW / 2:
            windows[-2:] = [windows[-2] + windows[-1]]
        return self(windows).softmax(-1).numpy()
