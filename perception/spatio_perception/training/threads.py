"""Putting several conversations about the same pictures into one pass of the language model.

As in decoding, a mask lets each of their tokens see the pictures and its own conversation alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from spatio_robot import SpatioError
from torch import Tensor

from spatio_perception.answering.decoding import SHARED, visibility
from spatio_perception.data.dataset import Thread
from spatio_perception.model.backbones.base import Backbone

UNTAUGHT = -1
Tokens = list[tuple[int, int]]  # each token, with its question's number if it is of an answer


class Packed(NamedTuple):
    ids: Tensor  # (L,) the tokens that the language model reads
    positions: Tensor  # (L,)
    owners: Tensor  # (L,) the conversation of each, or SHARED
    predicts: Tensor  # (L,) true where the next token is of an answer
    targets: Tensor  # (T,) those next tokens
    questions: Tensor  # (T,) the number of the question that each answers

    def states(self, backbone: Backbone, vision_tokens: Tensor) -> Tensor:
        """Return the (T, width) last states from which the ``targets`` are predicted."""
        return backbone.language_model(
            inputs_embeds=backbone.embed(self.ids, vision_tokens),
            position_ids=self.positions[None],
            attention_mask=visibility(self.owners, self.owners)[None, None],
            use_cache=False,
        ).last_hidden_state[0, self.predicts]


def pack(backbone: Backbone, opening: str, threads: Sequence[Tokens]) -> Packed:
    start = backbone.ids_of(opening).tolist()
    rows = [(token, position, SHARED, UNTAUGHT) for position, token in enumerate(start)]
    for number, tokens in enumerate(threads):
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
    is_taught = answered != UNTAUGHT
    return Packed(
        ids[read],
        positions[read],
        owners[read],
        is_taught.roll(-1)[read],
        ids[is_taught],
        answered[is_taught],
    )


def turn_tokens(asked: Sequence[int], said: Sequence[int], number: int) -> Tokens:
    return [(token, UNTAUGHT) for token in asked] + [(token, number) for token in said]


def thread_tokens(backbone: Backbone, thread: Thread, joiner: str, first: int) -> Tokens:
    """Return a conversation's tokens, with its questions numbered from ``first``."""
    tokens: Tokens = []
    for number, (question, answer) in enumerate(thread, first):
        turn = backbone.next_turn.rstrip(" ") if tokens else ""
        lead = backbone.next_turn.removeprefix(turn) if tokens else joiner
        asked = [*backbone.ids_of(turn).tolist(), *backbone.ending_ids(lead + question)]
        said = [*backbone.plain_ids(backbone.answer_lead + answer), backbone.end_token_id]
        tokens += turn_tokens(asked, said, number)
    return tokens
