"""The paper's token, depth and ray losses, and those of the grounding head."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from spatio_perception.model.dpt import Geometry, pinhole_rays
from spatio_perception.model.instances import InstanceMaps
from spatio_perception.training.targets import EMPTY

_CONFIDENCE_REWARD = 0.2


def token_loss(student: Tensor, teacher: Tensor) -> Tensor:
    """L1 between the cosine similarities of all pairs of a sample's (B, tokens, C) tokens."""
    first, second = (functional.normalize(rows, dim=-1) for rows in (student, teacher))
    pairs = ~torch.eye(student.shape[1], dtype=torch.bool, device=student.device)
    return (first @ first.mT - second @ second.mT).abs()[:, pairs].mean()


def confident_error(error: Tensor, confidence: Tensor) -> Tensor:
    """The mean error, plus a term that is least where confidence is 0.2 over the error."""
    return error.mean() + (error * confidence - _CONFIDENCE_REWARD * confidence.log()).mean()


def depth_loss(geometry: Geometry, truth: Tensor) -> Tensor:
    """On log depth, so that the far floor does not outweigh the table."""
    residual = geometry.depth.log() - truth.log()
    edges = residual.diff(dim=-1).abs().mean() + residual.diff(dim=-2).abs().mean()
    # A 3 cm object is a step of only 5 %, and obstacles are found by such steps.
    return confident_error(residual.abs(), geometry.depth_confidence) + 10 * edges


def ray_loss(geometry: Geometry, aspect: Tensor, focal: Tensor) -> Tensor:
    truth = pinhole_rays(geometry.rays.shape[-1], aspect, focal)
    error = ((geometry.rays - truth).square().sum(dim=1) + 1e-10).sqrt()
    return confident_error(error, geometry.ray_confidence)


def instance_losses(maps: InstanceMaps, targets: dict[str, Tensor]) -> dict[str, Tensor]:
    owner = targets["owner"]
    on = owner >= 0
    rows, count = owner[on], on.sum().clamp(min=1)
    judged = owner >= EMPTY
    presence = functional.binary_cross_entropy_with_logits(maps.presence[judged], on[judged].float(), reduction="sum")
    cell = on.nonzero()[:, [3, 2]] + 0.5
    heading = targets["heading"][rows]
    sums = {
        "presence": presence,
        "kind": functional.cross_entropy(maps.kind[on], targets["kind"][rows], reduction="sum", label_smoothing=0.01),
        "colour": functional.cross_entropy(maps.colour[on], targets["colour"][rows], reduction="sum", label_smoothing=0.01),
        "offset": (maps.offset[on] + cell - targets["centre"][rows]).abs().sum(),
        "extent": (maps.log_extent[on] - targets["log_extent"][rows]).abs().sum(),
        "lift": (maps.log_lift[on] - targets["log_lift"][rows]).abs().sum(),
        "heading": ((maps.heading[on] - heading).square().sum(1) * heading.square().sum(1)).sum(),
    }
    return {name: total / count for name, total in sums.items()}
