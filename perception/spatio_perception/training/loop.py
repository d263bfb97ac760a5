"""One optimisation loop for every stage. Killed and restarted, it ends with the same weights."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from spatio_robot import SpatioError
from spatio_robot.progress import track
from spatio_robot.storage import atomic_path
from torch import Tensor, nn

SAVE_PERIOD = 60.0


@dataclass(frozen=True)
class Schedule:
    epochs: float
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.1


def fit(
    name: str,
    parts: nn.Module,
    loss_of: Callable[[Sequence[int]], Tensor],
    samples: int,
    schedule: Schedule,
    state_file: Path,
) -> None:
    """Train ``parts`` on batches of sample indices, saving to ``state_file`` as it goes."""
    parameters = dict(parts.named_parameters())
    optimiser = torch.optim.AdamW(
        [
            {
                "params": [p for p in parameters.values() if p.ndim > 1],
                "weight_decay": schedule.weight_decay,
            },
            {"params": [p for p in parameters.values() if p.ndim <= 1], "weight_decay": 0.0},
        ],
        betas=(0.9, 0.98),
        fused=True,
    )
    batches = math.ceil(samples / schedule.batch_size)
    steps = math.ceil(schedule.epochs * batches)
    tensors: dict[str, Tensor] = {**parameters, **dict(parts.named_buffers())}
    first = _restore(state_file, tensors, optimiser) if state_file.exists() else 0
    parts.train()
    saved = time.monotonic()
    for step in track(range(first, steps), f"Training the {name}"):
        epoch, batch = divmod(step, batches)
        order = np.random.default_rng(epoch).permutation(samples)
        torch.manual_seed(step)
        for group in optimiser.param_groups:
            group["lr"] = schedule.learning_rate * min(
                (step + 1) / (0.03 * steps), 1, (1 - step / steps) / 0.7
            )
        loss = loss_of(np.array_split(order, batches)[batch].tolist())
        if not loss.isfinite():
            raise SpatioError(
                f"Training the {name} diverged at step {step}. Check the data set's labels."
            )
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(parameters.values(), 1.0)
        optimiser.step()
        if time.monotonic() - saved > SAVE_PERIOD or step + 1 == steps:
            _save(state_file, tensors, optimiser, step + 1)
            saved = time.monotonic()
    parts.eval()


def _save(
    path: Path, parameters: Mapping[str, Tensor], optimiser: torch.optim.Optimizer, step: int
) -> None:
    tensors = {"step": torch.tensor(step)}
    for name, parameter in parameters.items():
        for key, value in {"value": parameter, **optimiser.state.get(parameter, {})}.items():
            tensors[f"{name}/{key}"] = value.detach().contiguous().cpu()
    with atomic_path(path) as scratch:
        save_file(tensors, scratch)


@torch.no_grad()
def _restore(path: Path, parameters: Mapping[str, Tensor], optimiser: torch.optim.Optimizer) -> int:
    tensors = load_file(path)
    step = int(tensors.pop("step"))
    for label, tensor in tensors.items():
        name, key = label.split("/")
        if key == "value":
            parameters[name].copy_(tensor)
        else:
            optimiser.state[parameters[name]][key] = tensor.to(parameters[name].device, copy=True)
    return step
