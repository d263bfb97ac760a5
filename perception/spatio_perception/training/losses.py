"""The paper's token, depth and ray losses, and those of the grounding head."""

from __future__ import annotations

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from spatio_perception.model.dpt import Geometry, pinhole_rays
from spatio_perception.model.instances import Attributes
from spatio_perception.training.targets import EMPTY, PER_OBJECT

_CONFIDENCE_REWARD = 0.2
# The paper has 0.1 for depth. Here it would be outweighed by the grounding losses.
WEIGHTS = {
    "token": 0.2,
    "depth": 0.4,
    "ray": 0.1,
    "presence": 0.1,
    "kind": 0.1,
    "colour": 0.1,
    "offset": 0.2,
    "extent": 0.2,
    "lift": 0.1,
    "heading": 0.05,
}


def total(terms: Mapping[str, Tensor], weights: Mapping[str, float] = WEIGHTS) -> Tensor:
    return torch.stack([weights[name] * term for name, term in terms.items()]).sum()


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
    return confident_error(residual.abs(), geometry.depth_confidence) + 5 * edges


def ray_loss(geometry: Geometry, aspect: Tensor, focal: Tensor) -> Tensor:
    truth = pinhole_rays(geometry.rays.shape[-1], aspect, focal)
    error = ((geometry.rays - truth).square().sum(dim=1) + 1e-10).sqrt()
    return confident_error(error, geometry.ray_confidence)


def attribute_losses(predicted: Attributes, truth: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Mean losses over N places, each of which has a thing."""
    lift = predicted.log_lift - truth["log_lift"]
    has_heading = truth["heading"].square().sum(1)
    per_place = {
        "kind": functional.cross_entropy(predicted.kind, truth["kind"], reduction="none"),
        "colour": functional.cross_entropy(predicted.colour, truth["colour"], reduction="none"),
        "offset": (predicted.offset - truth["offset"]).abs().sum(1),
        "extent": (predicted.log_extent - truth["log_extent"]).abs().sum(1),
        # Most things lie on the table, so under L1 alone the head would say that all do.
        "lift": 0.5 * lift.abs() + 2 * lift.square(),
        "heading": (predicted.heading - truth["heading"]).square().sum(1) * has_heading,
    }
    return {name: values.sum() / max(1, len(values)) for name, values in per_place.items()}


def instance_losses(maps: Attributes, targets: Mapping[str, Tensor]) -> dict[str, Tensor]:
    owner = targets["owner"]
    on, judged = owner >= 0, owner >= EMPTY
    presence = functional.binary_cross_entropy_with_logits(
        maps.presence[judged], on[judged].float(), reduction="sum"
    )
    truth = {name: targets[name][owner[on]] for name in PER_OBJECT}
    truth["offset"] = truth["centre"] - (on.nonzero()[:, [3, 2]] + 0.5)
    return {"presence": presence / on.sum().clamp(min=1), **attribute_losses(maps.at(on), truth)}
