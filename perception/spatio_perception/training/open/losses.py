"""The losses of one frame. Each counts only what its labels know."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from spatio_robot import Camera
from torch import Tensor
from torch.nn import functional

from spatio_perception.data.labels import MaskLabels
from spatio_perception.geometry.plane import Plane
from spatio_perception.geometry.windows import Window
from spatio_perception.model.config import OpenConfig
from spatio_perception.model.heads.dense import Maps, View, view_targets
from spatio_perception.model.heads.refiner import CROP, Refined
from spatio_perception.scene.segmentation import FIRST_OBJECT, UNKNOWN
from spatio_perception.training.loop import Losses
from spatio_perception.training.losses import confident_error

WEIGHTS = {
    "token": 0.5, "ray": 0.3, "distance": 0.3, "tilt": 4.0, "depth": 1.0, "classes": 1.5,
    "box": 2.0, "presence": 1.0, "mask": 2.0, "quality": 1.0, "relief": 5.0, "centre": 8.0,
    "size": 3.0, "lift": 1.0, "heading": 0.7, "traits": 0.7, "form": 0.5, "colour": 0.3,
}  # fmt: skip
RAISED = 0.008  # metres. What lies on a dish's floor is lower.
_DEPTH_TRUST = (0.1, 0.5, 1.0, 4.0)  # of the background, the table, the arm and objects
_CLASS_WEIGHTS = (1.0, 1.0, 2.0, 3.0)


def _at_cells(values: np.ndarray, like: Tensor) -> Tensor:
    small = cv2.resize(values, like.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return torch.from_numpy(small).to(like.device)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1e-6)


def view_losses(view: View, camera: Camera, plane: Plane | None, calibrated: bool) -> Losses:
    log_focal, log_distance = view_targets(camera, plane)
    # A pinhole's rays are fixed by its focal length.
    losses = {} if calibrated else {"ray": (view.log_focal - log_focal).abs()}
    if plane:
        up = torch.tensor(plane.up).to(view.up)
        losses["distance"] = (view.log_distance - log_distance).abs()
        losses["tilt"] = (view.up - up).norm() + (view.ups - up).norm(dim=1).mean()
    return losses


def map_losses(maps: Maps, owners: np.ndarray, depth: np.ndarray, boxes: np.ndarray) -> Losses:
    """``boxes`` is (N, 4), round each object's visible pixels."""
    owner, true_depth = _at_cells(owners, maps.log_depth).long(), _at_cells(depth, maps.log_depth)
    kind = torch.where(owner == UNKNOWN, UNKNOWN, owner.clamp(max=FIRST_OBJECT))
    weights = maps.classes.new_tensor(_CLASS_WEIGHTS)
    losses = {
        "classes": functional.cross_entropy(
            maps.classes[None], kind[None], weights, ignore_index=UNKNOWN
        ).nan_to_num()
    }
    if (known := true_depth.isfinite()).any():
        error = (maps.log_depth - true_depth.nan_to_num(1).log()).abs()[known]
        trust = error.new_tensor(_DEPTH_TRUST)[kind.masked_fill(kind == UNKNOWN, 0)[known]]
        losses["depth"] = _mean((10 * error).log1p(), trust) + 0.2 * confident_error(
            error.detach(), maps.confidence[known], trust
        )
    owner = _at_cells(owners, maps.quality).long()
    on = (owner >= FIRST_OBJECT) & (owner != UNKNOWN)
    rows = owner[on] - FIRST_OBJECT
    predicted, true = maps.boxes[on], maps.boxes.new_tensor(boxes)[rows]

    def area(low: Tensor, high: Tensor) -> Tensor:
        return (high - low).clamp(min=0).prod(1)

    shared = area(predicted[:, :2].maximum(true[:, :2]), predicted[:, 2:].minimum(true[:, 2:]))
    fit = shared / (area(*predicted.chunk(2, 1)) + area(*true.chunk(2, 1)) - shared)
    # A small object has few cells, and matters as much as a large one.
    share = torch.bincount(rows)[rows] ** -0.7
    losses["box"] = _mean(-(fit + 0.05).log(), share)
    target = torch.zeros_like(maps.quality).masked_scatter(on, fit.detach())
    weight = (0.25 * (owner != UNKNOWN)).masked_scatter(on, 2 * share)
    surprise = functional.binary_cross_entropy_with_logits(maps.quality, target, reduction="none")
    focus = (maps.quality.sigmoid() - target).square()
    losses["presence"] = 4 * (surprise * focus * weight).sum() / (2 * share.sum() + 5)
    return losses


def window_targets(
    window: Window, row: int, labels: MaskLabels, depth: np.ndarray, config: OpenConfig
) -> dict[str, np.ndarray]:
    """Return what the refiner should say of the object in this row. NaN is unknown."""
    camera, (length, width, height, yaw) = window.camera, labels.boxes[row, 3:]
    mask = window.cut(labels.owners, CROP) == FIRST_OBJECT + row
    targets: dict[str, object] = {"mask": mask, "traits": labels.traits[row]}
    if length < width:
        length, width, yaw = width, length, yaw + np.pi / 2
    centre, right, lift = np.full(3, np.nan), np.zeros(3), np.nan
    if pose := camera.base_from_camera:
        centre, right = (
            pose.inverse().apply(labels.boxes[row, :3]),
            pose.rotation @ window.axes[:, 0],
        )
        lift = labels.boxes[row, 2] - height / 2 - camera.table_height
    distance = centre @ window.axes[:, 2]
    unit, yaw = distance * window.span, yaw - np.arctan2(right[1], right[0])
    along = window.cut(depth, CROP // 2) * (
        camera.rays(window.pixels(CROP // 2)) @ window.axes[:, 2]
    )
    inside = window.cut(labels.owners, CROP // 2) == FIRST_OBJECT + row
    elongation, cornered = min(1.0, 2.5 * (1 - width / length)), 1 - labels.traits[row, 0]
    form, colour = labels.forms[row], labels.colours[row]
    targets |= {
        "relief": np.where(inside, (along - distance) / unit, np.nan),
        "centre": window.locate(centre),
        "log_size": np.log(np.array([length, width, height]) / unit),
        "raised": [np.heaviside(lift - RAISED, 0)],
        "log_lift": [np.log(lift / unit) if lift > RAISED else np.nan],
        "heading": np.array([np.cos(2 * yaw), np.sin(2 * yaw), np.cos(4 * yaw), np.sin(4 * yaw)])
        * np.repeat([elongation, cornered], 2),
        "form": np.nan if np.isnan(cornered) else (*config.forms, form).index(form),
        "colour": config.colour_terms.index(colour) if colour in config.colour_terms else np.nan,
    }
    return {name: np.asarray(value, np.float32) for name, value in targets.items()}


def refiner_losses(
    said: Refined, targets: Sequence[dict[str, np.ndarray]], whole: np.ndarray
) -> Losses:
    """The first windows have ``targets``, and the rest show no object.

    ``whole`` is, for each of the first, how much of its object it takes in, from 0 to 1.
    """
    count, fit = len(targets), torch.zeros_like(said.quality)
    losses = {}
    if count:
        true = {
            name: said.mask.new_tensor(np.stack([one[name] for one in targets]))
            for name in targets[0]
        }

        def error(name: str, cap: float = 2.0) -> Tensor:
            # It grows slowly past the cap, as a mostly hidden thing can only be guessed at.
            gap = (getattr(said, name)[:count] - true[name].nan_to_num()).abs()
            return _mean(cap * (gap / cap).log1p(), true[name].isfinite())

        def surprise(name: str) -> Tensor:
            each = functional.binary_cross_entropy_with_logits(
                getattr(said, name)[:count], true[name].nan_to_num(), reduction="none"
            )
            return _mean(each, true[name].isfinite())

        def mistake(name: str) -> Tensor:
            each = functional.cross_entropy(
                getattr(said, name)[:count], true[name].nan_to_num().long(), reduction="none"
            )
            return _mean(each, true[name].isfinite())

        soft, hard, mask = said.mask[:count].sigmoid(), said.mask[:count] > 0, true["mask"] > 0
        dice = 2 * (soft * mask).sum((1, 2)) / (soft.sum((1, 2)) + mask.sum((1, 2)) + 1)
        fit[:count, 0] = (
            (hard & mask).sum((1, 2)) / ((hard | mask).sum((1, 2)) + 1) * fit.new_tensor(whole)
        )
        losses = {
            "mask": 2 * surprise("mask") + 1 - dice.mean(),
            "relief": error("relief", 0.3),
            "centre": error("centre", 0.1),
            "size": error("log_size", 0.3),
            "lift": surprise("raised") + 0.2 * error("log_lift"),
            "heading": error("heading"),
            "traits": surprise("traits"),
            "form": mistake("form"),
            **({"colour": mistake("colour")} if said.colour.shape[1] else {}),
        }
    return losses | {"quality": functional.binary_cross_entropy_with_logits(said.quality, fit)}
