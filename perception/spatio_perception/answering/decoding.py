"""Greedy decoding of several questions on one shared KV cache.

All of them go into a single sequence. A mask lets each token see the shared start and its own
question alone, and its position is the one that it would have had alone. So the weights are read
once a step for all the answers, and the cache of the pictures is never copied per question.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from spatio_perception.model.backbones.base import Backbone

SHARED = -1
# From the last states of some questions, and their indices, to the states to choose tokens from.
Adjustment = Callable[[Tensor, list[int]], Tensor]


def visibility(new: Tensor, owners: Tensor) -> Tensor:
    """(new, all) true where one of the last tokens may see another, given whose each token is."""
    return ((owners == SHARED) | (owners == new[:, None])).tril(len(owners) - len(new))


def decode_together(
    backbone: Backbone,
    cache: Any,
    endings: Sequence[Sequence[int]],
    max_new_tokens: int,
    adjust: Adjustment | None = None,
) -> list[list[int]]:
    """The ids that follow each ending, without the end token. The cache is left as it was."""
    device, shared = backbone.device, cache.get_seq_length()
    owners = torch.full((shared,), SHARED, device=device)
    answers: list[list[int]] = [[] for _ in endings]
    lengths = [shared] * len(endings)
    pending = dict(enumerate(endings))
    for _ in range(max_new_tokens):
        ids: list[int] = []
        positions: list[int] = []
        asking, ends = [], []
        for question, tokens in pending.items():
            ids += tokens
            positions += range(lengths[question], lengths[question] + len(tokens))
            asking += [question] * len(tokens)
            ends.append(len(ids) - 1)
            lengths[question] += len(tokens)
        new = torch.tensor(asking, device=device)
        owners = torch.cat([owners, new])
        rows = backbone.language_model(
            input_ids=torch.tensor([ids], device=device),
            position_ids=torch.tensor([positions], device=device),
            attention_mask=visibility(new, owners)[None, None],
            past_key_values=cache,
            use_cache=True,
        ).last_hidden_state[0, ends]
        chosen = (
            backbone.model.lm_head(adjust(rows, list(pending)) if adjust else rows)
            .argmax(-1)
            .tolist()
        )
        pending = {
            question: [token]
            for question, token in zip(pending, chosen, strict=True)
            if token != backbone.end_token_id
        }
        for question, tokens in pending.items():
            answers[question] += tokens
        if not pending:
            break
    cache.crop(shared - len(owners))
    return answers
