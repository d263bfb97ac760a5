"""Training action heads on one set of demonstrations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from spatio_perception import Perceiver
from spatio_perception.model.speed import fast_products
from spatio_perception.training.loop import Loop, Objective, Schedule
from spatio_robot import SpatioError
from spatio_robot.utils.ranks import Ranks

from spatio_policies.learned.checkpoint import save_head
from spatio_policies.learned.config import VARIANTS, HeadConfig
from spatio_policies.learned.demonstrations import Demonstrations
from spatio_policies.learned.head import ActionHead
from spatio_policies.learned.loss import WEIGHTS, imitation_losses

_BATCH, _LEARNING_RATE, _DECAY = 16, 2e-3, 0.05


def check_variants(variants: Sequence[str]) -> None:
    for name in variants:
        if name not in VARIANTS:
            raise SpatioError(f"Unknown features {name!r}. Choose from {', '.join(VARIANTS)}.")


def train_policies(
    demonstrations: Demonstrations,
    perceiver: Perceiver,
    out: Path,
    variants: Sequence[str],
    steps: int,
    ranks: Ranks,
) -> dict[str, Any]:
    """Each variant goes in a folder of its name. Run again, it resumes, or adds a variant."""
    check_variants(variants)
    settings = {
        "job": "policy",
        "data": demonstrations.identity,
        "stream": demonstrations.key,
        "refresh": demonstrations.refresh,
        "model": perceiver.identity,
    }
    results = {}
    with ranks.job_folder(out, settings):
        demonstrations.encode(out / "features", perceiver, ranks)
        for name in variants:
            with ranks.job_folder(out / name, {"steps": steps}):
                config = demonstrations.head_config(name, perceiver.fingerprint)
                losses = _train(demonstrations, config, out / name, steps, ranks, perceiver.device)
            results[name] = {"policy": str(out / name), "held_out": losses}
    return results


@fast_products()
def _train(
    demonstrations: Demonstrations,
    config: HeadConfig,
    folder: Path,
    steps: int,
    ranks: Ranks,
    device: torch.device,
) -> dict[str, float]:
    torch.manual_seed(0)
    head = ActionHead(config)
    head.centre_on(demonstrations.sample(config.features))
    for name, values in (("state", demonstrations.states), ("action", demonstrations.actions)):
        head.set_ranges(name, values.mean(0), values.std(0, correction=0))
    head.to(device)
    objective = Objective(
        head,
        lambda samples, _: imitation_losses(head, demonstrations.lesson(samples, config, device)),
        demonstrations.samples,
        WEIGHTS,
    )
    epochs = steps / math.ceil(len(objective.samples.training) / _BATCH)
    schedule = Schedule(epochs, _BATCH, _LEARNING_RATE, _DECAY, math.ceil(_BATCH / ranks.count))
    loop = Loop(folder / f"{config.features}.state", schedule, ranks)
    loop.fit(objective)
    if ranks.is_first:
        save_head(head, folder)
    return loop.validate(objective)
