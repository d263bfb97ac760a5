"""Imitation, for ``spatio policy train`` and ``lerobot-train`` alike."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from spatio_policies.learned.head import ActionHead, Moment
from spatio_policies.learned.observation import FOUND, Observation

WEIGHTS = {"action": 1.0, "finished": 0.02}
_THINGS_ALONE = 0.5
_STRAY, _JITTER = 0.05, 0.004  # in deviations of the state


class Lesson(NamedTuple):
    """N instants, which share B pairs of pictures."""

    first: Observation
    latest: Observation
    pair: Tensor  # (N,) whose pictures each instant has
    now: Moment
    actions: Tensor  # (N, horizon, actions), repeating the last past the episode's end
    past_end: Tensor  # (N, horizon) bool


def imitation_losses(head: ActionHead, lesson: Lesson) -> dict[str, Tensor]:
    config, now = head.config, lesson.now
    patches = now.state.new_ones(len(lesson.first.things))
    if head.training:
        # A few hundred pictures could be learnt by heart, where the grounded things say enough.
        grounded = lesson.first.things[:, 0, FOUND].to(patches.device)
        patches = 1 - grounded * (torch.rand_like(patches) < _THINGS_ALONE)
        now = _strayed(now, head.state_scale) if config.positional else now
    first, latest = (head.summarise(glimpse, patches).rows(lesson.pair) for glimpse in lesson[:2])
    chunk, finished = head(first, latest, now)
    errors = ((chunk - lesson.actions) / head.action_scale).abs().mean(-1)
    counted = torch.ones_like(errors) if config.positional else (~lesson.past_end).float()
    ending = lesson.past_end[:, config.horizon // 2].float()
    return {
        "action": (errors * counted).sum() / counted.sum(),
        "finished": functional.binary_cross_entropy_with_logits(finished, ending),
    }


def _strayed(now: Moment, scale: Tensor) -> Moment:
    """An arm that is off the demonstration's path has the same targets, and so learns its way back."""
    stray = _STRAY * scale * torch.randn_like(now.state) * 2 * torch.rand_like(now.age)[:, None]
    motion = (now.state - now.earlier_state) * (0.5 + torch.rand_like(now.age)[:, None])
    motion = motion + _JITTER * scale * torch.randn_like(motion)
    return now._replace(state=now.state + stray, earlier_state=now.state + stray - motion)
