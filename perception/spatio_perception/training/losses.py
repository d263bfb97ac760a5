"""The paper's token, depth and ray losses, and those of the grounding head.

A loss is left out, or counts only the rest, where its labels are NaN.
"""

from __future__ import annotations

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from spatio_perception.detection.tabletop.instances import Attributes
from spatio_perception.model.heads.dpt import Geometry
from spatio_perception.training.targets import DEPTH_KINDS, EMPTY, PER_OBJECT

_CONFIDENCE_REWARD = 0.2
_TYPICAL_RELIEF = 0.15  # the spread of log depth in a view, to put all kinds of depth on one scale
OBJECT_WEIGHTS = {
    "presence": 0.1,
    "kind": 0.1,
    "colour": 0.1,
    "offset": 0.2,
    "extent": 0.2,
    "lift": 0.1,
    "heading": 0.05,
}
# The paper has 0.1 for depth. Here it would be outweighed by the grounding losses.
WEIGHTS = {"language": 0.6, "token": 0.2, "depth": 0.4, "ray": 0.1, **OBJECT_WEIGHTS}


def total(terms: Mapping[str, Tensor], weights: Mapping[str, float]) -> Tensor:
    return torch.stack([weights[name] * term for name, term in terms.items()]).sum()


def token_loss(student: Tensor, teacher: Tensor) -> Tensor:
    """L1 between the cosine similarities of all pairs of one sample's (tokens, C) tokens."""
    first, second = (functional.normalize(rows.float(), dim=-1) for rows in (student, teacher))
    pairs = ~torch.eye(len(student), dtype=torch.bool, device=student.device)
    return (first @ first.T - second @ second.T).abs()[pairs].mean()


def confident_error(error: Tensor, confidence: Tensor, trust: Tensor) -> Tensor:
    """The error weighted by ``trust``, plus a term that is least at a confidence of 0.2 over it."""
    weighted = (error * trust).sum() / trust.sum().clamp(min=1e-6)
    return weighted + (error * confidence - _CONFIDENCE_REWARD * confidence.log()).mean()


def depth_residual(depth: Tensor, label: Tensor, kind: str) -> Tensor:
    """(h, w) errors in log depth or its like, whatever scale and shift the label leaves free.

    Log depth keeps the far floor from outweighing the table. Unknown pixels are zero.
    """
    known = label.isfinite()
    predicted, taught = depth.float()[known], label[known]
    if kind == "inverse":
        residual = _TYPICAL_RELIEF * (_normalised(taught) - _normalised(1 / predicted))
    else:
        residual = predicted.log() - taught.log()
        residual = residual - residual.mean() if kind == "relative" else residual
    return torch.zeros_like(label).masked_scatter(known, residual)


def _normalised(values: Tensor) -> Tensor:
    centred = values - values.mean()
    return centred / centred.abs().mean().clamp(min=1e-6)


def geometry_losses(geometry: Geometry, targets: Mapping[str, Tensor]) -> dict[str, Tensor]:
    losses, known = {}, targets["depth"].isfinite()
    if known.any():
        frames = zip(geometry.depth, targets["depth"], targets["depth_kind"], strict=True)
        residual = torch.stack(
            [depth_residual(depth, label, DEPTH_KINDS[kind]) for depth, label, kind in frames]
        )
        across, down = known[..., 1:] & known[..., :-1], known[:, 1:] & known[:, :-1]
        edges = sum(
            (residual.diff(dim=axis).abs() * both).sum() / both.sum().clamp(min=1)
            for axis, both in ((2, across), (1, down))
        )
        error = confident_error(
            residual.abs()[known], geometry.depth_confidence[known], targets["trust"][known]
        )
        # A 3 cm object is a step of only 5 %, and obstacles are found by such steps.
        losses["depth"] = error + 5 * edges
    if (known := targets["rays"][:, 0].isfinite()).any():
        error = ((geometry.rays - targets["rays"]).nan_to_num().square().sum(1) + 1e-10).sqrt()[
            known
        ]
        losses["ray"] = confident_error(
            error, geometry.ray_confidence[known], torch.ones_like(error)
        )
    return losses


def attribute_losses(predicted: Attributes, truth: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Mean losses over N places, each of which has a thing."""
    lift, heading = (
        (predicted.log_lift - truth["log_lift"]).nan_to_num(),
        truth["heading"].nan_to_num(),
    )
    per_place = {
        "offset": (predicted.offset - truth["offset"]).abs().sum(1),
        "extent": (predicted.log_extent - truth["log_extent"]).abs().sum(1),
        # Most things lie on the table, so under L1 alone the head would say that all do.
        "lift": 0.5 * lift.abs() + 2 * lift.square(),
        "heading": (predicted.heading - heading).square().sum(1) * heading.square().sum(1),
    }
    for facet in ("kind", "colour"):
        if (logits := getattr(predicted, facet)).shape[1]:
            per_place[facet] = functional.cross_entropy(logits, truth[facet], reduction="none")
    return {name: values.sum() / max(1, len(values)) for name, values in per_place.items()}


def instance_losses(maps: Attributes, targets: Mapping[str, Tensor]) -> dict[str, Tensor]:
    owner = targets["owner"]
    on, judged = owner >= 0, owner >= EMPTY
    if not judged.any():
        return {}
    presence = functional.binary_cross_entropy_with_logits(
        maps.presence[judged], on[judged].float(), reduction="sum"
    )
    truth = {name: targets[name][owner[on]] for name in PER_OBJECT}
    truth["offset"] = truth["centre"] - (on.nonzero()[:, [3, 2]] + 0.5)
    return {"presence": presence / on.sum().clamp(min=1), **attribute_losses(maps.at(on), truth)}
