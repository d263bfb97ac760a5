"""Teaching the tagger, in one pass over sentences that are made as it goes."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from spatio_robot import SpatioError
from spatio_robot.utils.progress import track
from torch.nn import functional

from spatio_perception.language.words import HELD_OUT_NOUNS
from spatio_perception.model.speed import has_fast_bfloat16
from spatio_perception.parsing.tagger import CONFIG_FILE, Tagger, TaggerConfig
from spatio_perception.training.parser.sentences import Labelled, SentenceMaker

_BATCH, _POOL = 24, 20  # sentences, and batches that are sorted by length together
_LEARNING_RATE, _SMOOTHING = 1.5e-3, 0.01


def train_tagger(out: Path, steps: int, seed: int = 0, config: TaggerConfig | None = None) -> float:
    """Write a parser's folder. Return the share of the last tenth's words that it tagged right."""
    if (out / CONFIG_FILE).exists():
        raise SpatioError(f"{out} has a parser in it already. Choose another folder.")
    out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    tagger, rng = Tagger(config or TaggerConfig()), np.random.default_rng(seed)
    vocabulary = [word for word in tagger.vocabulary if word not in HELD_OUT_NOUNS]
    batches = _batches(SentenceMaker(rng, vocabulary), rng)
    optimiser = torch.optim.AdamW(tagger.parameters(), _LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.05 * steps), 1 - step / steps)
    )
    is_fast, right = has_fast_bfloat16(torch.device("cpu")), []
    tagger.encoder.to(torch.bfloat16 if is_fast else torch.float32)
    for _ in track(range(steps), "tagger"):
        batch = next(batches)
        tags = torch.tensor([tagger.config.tags.index(tag) for one in batch for _, tag in one])
        with torch.autocast("cpu", enabled=is_fast):
            logits = tagger([[word for word, _ in one] for one in batch]).float()
        functional.cross_entropy(logits, tags, label_smoothing=_SMOOTHING).backward()
        torch.nn.utils.clip_grad_norm_(tagger.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        right.append((logits.argmax(1) == tags).float().mean().item())
    tagger.save(out)
    return float(np.mean(right[-max(1, steps // 10) :]))


def _batches(maker: SentenceMaker, rng: np.random.Generator) -> Iterator[list[Labelled]]:
    while True:
        pool = sorted((maker.sentence() for _ in range(_BATCH * _POOL)), key=len)
        for start in rng.permutation(_POOL) * _BATCH:
            yield pool[start : start + _BATCH]
