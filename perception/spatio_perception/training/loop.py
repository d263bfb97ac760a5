"""One optimisation loop for every stage.

A batch is cut into the same seeded pieces however many processes share them out. So the update
does not depend on their number, and a run that is killed and restarted ends with the same weights.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from spatio_robot import SpatioError
from spatio_robot.utils.progress import track
from spatio_robot.utils.ranks import Ranks
from spatio_robot.utils.storage import atomic_path
from torch import Tensor, nn
from torch.optim import Optimizer

from spatio_perception.model.speed import no_denormals
from spatio_perception.training.corpus import Split
from spatio_perception.training.losses import WEIGHTS, total
from spatio_perception.training.muon import Muon
from spatio_perception.training.sampling import draw_epoch

SAVE_PERIOD = 60.0
_NARROWEST = 16  # channels of a layer that Muon steps
Losses = dict[str, Tensor]
Curves = dict[str, Tensor]  # each loss at each step; NaN where a batch had no such label


@dataclass(frozen=True)
class Schedule:
    epochs: float
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.1
    piece_size: int = 6  # samples that go through the model together


@dataclass(frozen=True)
class Objective:
    parts: nn.Module  # what is trained
    losses_of: Callable[[Sequence[int], int], Losses]  # of these samples, in this epoch
    samples: Split
    weights: Mapping[str, float] = field(default_factory=lambda: WEIGHTS)
    rates: Mapping[str, float] = field(default_factory=dict)  # by child of ``parts``; else 1
    muon: bool = False  # whether hidden layers' weights take Muon's steps, and not Adam's


@dataclass(frozen=True)
class Loop:
    state_file: Path
    schedule: Schedule
    ranks: Ranks = field(default_factory=Ranks)
    mixed_precision: bool = False

    def fit(self, objective: Objective) -> Curves:
        """Train, saving the state as it goes and starting from it if it is there."""
        parts, schedule, name = objective.parts, self.schedule, self.state_file.stem
        optimisers = _optimisers(objective, schedule)
        batches = math.ceil(len(objective.samples.training) / schedule.batch_size)
        steps = math.ceil(schedule.epochs * batches)
        curves = {loss: torch.full([steps], torch.nan) for loss in objective.weights}
        tensors = {**dict(parts.named_parameters()), **dict(parts.named_buffers())}
        tensors |= {f"curve.{loss}": curve for loss, curve in curves.items()}
        first = _restore(self.state_file, tensors, optimisers) if self.state_file.exists() else 0
        self.ranks.wait()
        # An earlier stage can leave them in another order, and a sum's last digit depends on that.
        parameters = [parameter for _, parameter in sorted(parts.named_parameters())]
        parts.train()
        saved = time.monotonic()
        for step in track(range(first, steps), f"Training ({name})"):
            epoch, batch = divmod(step, batches)
            if step == first or batch == 0:
                samples = objective.samples
                order = np.array_split(
                    draw_epoch(samples.training, samples.weights, epoch), batches
                )
            for loss, value in self._find_gradients(objective, order[batch], epoch, step).items():
                curves[loss][step] = value
            if not nn.utils.clip_grad_norm_(parameters, 1.0).isfinite():
                raise SpatioError(f"Training ({name}) diverged at step {step}. Check the labels.")
            rate = schedule.learning_rate * min(
                (step + 1) / (0.03 * steps), 1, (1 - step / steps) / 0.7
            )
            for optimiser in optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = rate * group["rate"]
                with torch.autocast(
                    parameters[0].device.type, torch.bfloat16, self.mixed_precision
                ):
                    optimiser.step()
            if self.ranks.is_first and (
                time.monotonic() - saved > SAVE_PERIOD or step + 1 == steps
            ):
                _save(self.state_file, tensors, optimisers, step + 1)
                saved = time.monotonic()
        parts.eval()
        return {loss: curve for loss, curve in curves.items() if not curve.isnan().all()}

    @torch.no_grad()
    def validate(self, objective: Objective) -> dict[str, float]:
        """The mean losses on the held-out samples."""
        held_out, size = objective.samples.held_out.tolist(), self.schedule.piece_size
        objective.parts.eval()
        rows = []
        for start in track(self.ranks.share(range(0, len(held_out), size)), "Validating"):
            torch.manual_seed(start)
            rows.append(
                {
                    name: float(value)
                    for name, value in objective.losses_of(held_out[start:][:size], 0).items()
                }
            )
        rows = self.ranks.gather(rows)
        names = (name for name in objective.weights if any(name in row for row in rows))
        return {name: float(np.mean([row[name] for row in rows if name in row])) for name in names}

    @no_denormals()
    def _find_gradients(
        self, objective: Objective, batch: np.ndarray, epoch: int, step: int
    ) -> Losses:
        """Leaves the whole batch's gradients in every process, and returns its mean losses."""
        parameters = list(objective.parts.parameters())
        device, names = parameters[0].device, list(objective.weights)
        for parameter in parameters:
            parameter.grad = torch.zeros_like(parameter)
        # Each piece moves the running statistics from the same start, and the moves are averaged.
        statistics = [buffer for buffer in objective.parts.buffers() if buffer.is_floating_point()]
        starts, moves = (
            [buffer.clone() for buffer in statistics],
            [torch.zeros_like(buffer) for buffer in statistics],
        )
        sums, shares = torch.zeros(2, len(names), device=device)
        pieces = np.array_split(batch, math.ceil(len(batch) / self.schedule.piece_size))
        for number in self.ranks.share(range(len(pieces))):
            torch.manual_seed(step * self.schedule.batch_size + number)
            with torch.autocast(device.type, torch.bfloat16, self.mixed_precision):
                losses = objective.losses_of(pieces[number].tolist(), epoch)
            share = len(pieces[number]) / len(batch)
            losses = {name: value for name, value in losses.items() if name in names}
            if losses:
                (share * total(losses, objective.weights)).backward(inputs=parameters)
            for name, value in losses.items():
                sums[names.index(name)] += share * value.detach()
                shares[names.index(name)] += share
            for buffer, start, move in zip(statistics, starts, moves, strict=True):
                move += share * (buffer - start)
                buffer.copy_(start)
        self.ranks.add_up([*(parameter.grad for parameter in parameters), *moves, sums, shares])
        for buffer, move in zip(statistics, moves, strict=True):
            buffer += move
        return dict(zip(names, (sums / shares).cpu(), strict=True))


def mean_losses(each: Sequence[Losses]) -> Losses:
    """Return each loss's mean over the samples that have it."""
    names = {name: None for row in each for name in row}
    return {name: torch.stack([row[name] for row in each if name in row]).mean() for name in names}


def _optimisers(objective: Objective, schedule: Schedule) -> list[Optimizer]:
    members: dict[tuple[bool, float, float], list[Tensor]] = {}
    for name, parameter in objective.parts.named_parameters():
        is_matrix = parameter.ndim > 1
        is_hidden = is_matrix and min(parameter.shape[:2]) >= _NARROWEST and "output" not in name
        key = (
            objective.muon and is_hidden,
            objective.rates.get(name.partition(".")[0], 1.0),
            schedule.weight_decay * is_matrix,
        )
        members.setdefault(key, []).append(parameter)
    groups: dict[bool, list[dict[str, object]]] = {False: [], True: []}
    for (muon, rate, decay), parameters in members.items():
        groups[muon].append({"params": parameters, "rate": rate, "weight_decay": decay})
    adam = torch.optim.AdamW(groups[False], betas=(0.9, 0.98), fused=True)
    return [adam, Muon(groups[True])] if groups[True] else [adam]


def _states(optimisers: Sequence[Optimizer]) -> dict[Tensor, dict[str, Tensor]]:
    return {
        parameter: optimiser.state[parameter]
        for optimiser in optimisers
        for group in optimiser.param_groups
        for parameter in group["params"]
    }


def _save(
    path: Path, parameters: Mapping[str, Tensor], optimisers: Sequence[Optimizer], step: int
) -> None:
    tensors, states = {"step": torch.tensor(step)}, _states(optimisers)
    for name, parameter in parameters.items():
        for key, value in {"value": parameter, **states.get(parameter, {})}.items():
            tensors[f"{name}/{key}"] = value.detach().contiguous().cpu()
    with atomic_path(path) as scratch:
        save_file(tensors, scratch)


@torch.no_grad()
def _restore(path: Path, parameters: Mapping[str, Tensor], optimisers: Sequence[Optimizer]) -> int:
    tensors, states = load_file(path), _states(optimisers)
    step = int(tensors.pop("step"))
    for label, tensor in tensors.items():
        name, key = label.split("/")
        if key == "value":
            parameters[name].copy_(tensor)
        else:
            states[parameters[name]][key] = tensor.to(parameters[name].device, copy=True)
    return step
