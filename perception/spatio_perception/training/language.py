"""Training the module through the frozen language model, on questions and their answers.

A sample's separate conversations share one pass. As in decoding, a mask lets each of their tokens
see the pictures and its own conversation alone.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from spatio_robot import SpatioError
from torch import Tensor, nn
from torch.nn import functional

from spatio_perception.answering.decoding import SHARED, visibility
from spatio_perception.data.dataset import Exchange, Thread
from spatio_perception.io.visuals import Visuals
from spatio_perception.model.backbones.base import Backbone
from spatio_perception.training.loop import Losses, Objective
from spatio_perception.training.vision import VisionTrainer

_THREADS_AT_ONCE = 8
_UNTAUGHT = -1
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
    start = backbone.ids_of(opening).tolist()
    rows = [(token, position, SHARED, _UNTAUGHT) for position, token in enumerate(start)]
    questions: list[str] = []
    for number, thread in enumerate(threads):
        tokens = _thread_tokens(backbone, thread, joiner, len(questions))
        questions += [question for question, _ in thread]
        rows += [
            (token, len(start) + at, number, taught) for at, (token, taught) in enumerate(tokens)
        ]
    ids, positions, owners, answered = torch.tensor(rows, device=backbone.device).T
    if positions.max() >= backbone.language_model.config.max_position_embeddings:
        raise SpatioError(
            f"A conversation of {int(positions.max())} tokens is too long for the backbone."
        )
    # Nothing follows a conversation's last token, so it need not go through the model.
    read = torch.cat(
        [
            (owners[:-1] == owners[1:]) | (owners[:-1] == SHARED),
            owners.new_zeros(1, dtype=torch.bool),
        ]
    )
    with model.attached(encoded, ids[read]):
        hidden = backbone.language_model(
            inputs_embeds=backbone.embed(ids[read], encoded.tokens),
            position_ids=positions[read][None],
            attention_mask=visibility(owners[read], owners[read])[None, None],
            use_cache=False,
        ).last_hidden_state[0]
    is_taught = answered != _UNTAUGHT
    subjects = model.subjects(encoded, images, questions)[answered[is_taught]]
    states = model.voice(hidden[is_taught.roll(-1)[read]], subjects)
    return functional.cross_entropy(backbone.model.lm_head(states).float(), ids[is_taught])


def _thread_tokens(
    backbone: Backbone, thread: Thread, joiner: str, first: int
) -> list[tuple[int, int]]:
    """Each token, and for those of an answer its question's number, counted from ``first``."""
    tokens: list[tuple[int, int]] = []
    for number, (question, answer) in enumerate(thread, first):
        turn = backbone.next_turn.rstrip(" ") if tokens else ""
        lead = backbone.next_turn.removeprefix(turn) if tokens else joiner
        asked = [*backbone.ids_of(turn).tolist(), *backbone.ending_ids(lead + question)]
        said = [*backbone.plain_ids(backbone.answer_lead + answer), backbone.end_token_id]
        tokens += [(token, _UNTAUGHT) for token in asked] + [(token, number) for token in said]
    return tokens
