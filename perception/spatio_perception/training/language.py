"""Training a closed-vocabulary model through the frozen language model, on conversations."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from spatio_perception.data.dataset import Exchange, Thread
from spatio_perception.io.visuals import Visuals
from spatio_perception.training.loop import Losses, Objective
from spatio_perception.training.threads import pack, thread_tokens
from spatio_perception.training.vision import VisionTrainer

_THREADS_AT_ONCE = 8
_MODULE_RATE = 0.1  # of the voice's. Every later layer depends on what the SV module writes.


def language_objective(
    vision: VisionTrainer, train_geometry: bool, geometry_losses: bool
) -> Objective:
    def losses_of(rows: Sequence[int], epoch: int) -> Losses:
        terms: dict[str, list[Tensor]] = {}
        for row in rows:
            exchange = vision.corpus.exchange(row)
            order = np.random.default_rng(row).permutation(len(exchange.threads))
            chosen = np.roll(order, -epoch * _THREADS_AT_ONCE)[:_THREADS_AT_ONCE]
            own = {
                "language": language_loss(vision, exchange, [exchange.threads[i] for i in chosen])
            }
            if train_geometry and geometry_losses:
                own |= vision.module_losses([exchange.frames])
            for name, value in own.items():
                terms.setdefault(name, []).append(value)
        return {name: torch.stack(values).mean() for name, values in terms.items()}

    # What the last block writes comes after every state that the heads read.
    last_write = vision.model.spatio_vision.blocks[-1].get_submodule("out_zero_proj")
    others = vision.geometry_parts() if train_geometry else {"last_write": last_write}
    parts = nn.ModuleDict({"voice": vision.model.voice, **others})
    rates = dict.fromkeys(others, _MODULE_RATE)
    return Objective(parts, losses_of, vision.corpus.exchanges, rates=rates)


def language_loss(vision: VisionTrainer, exchange: Exchange, threads: Sequence[Thread]) -> Tensor:
    """The mean cross-entropy of the answers' tokens, their end tokens included."""
    model, backbone = vision.model, vision.model.backbone
    images, encoded = (
        [vision.corpus.image(frame) for frame in exchange.frames],
        vision.encoded([exchange.frames]),
    )
    video = None if exchange.times is None else Visuals(images, exchange.times, exchange.duration)
    opening, joiner = backbone.opening([encoded.tokens.shape[2]] * len(images), video)
    questions: list[str] = []
    tokens = []
    for thread in threads:
        tokens.append(thread_tokens(backbone, thread, joiner, len(questions)))
        questions += [question for question, _ in thread]
    packed = pack(backbone, opening, tokens)
    with model.attached(encoded, packed.ids):
        hidden = packed.states(backbone, encoded.tokens)
    states = model.voice(hidden, model.subjects(encoded, images, questions)[packed.questions])
    return functional.cross_entropy(backbone.model.lm_head(states).float(), packed.targets)
