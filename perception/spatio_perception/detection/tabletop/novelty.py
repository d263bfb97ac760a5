"""How unlike the training set a picture is. Up to 1 counts as familiar.

It is the larger of two measures. One is the Mahalanobis distance of the frozen encoder's pooled
states. The other is how far a calibrated camera's view lies outside the training set's range.
"""

from __future__ import annotations

import numpy as np
import torch
from spatio_robot import Camera
from torch import Tensor, nn

from spatio_perception.model.heads.dpt import lens_of

_QUANTILE = 0.993  # of the training frames' distances
_APPEARANCE_MARGIN = 1.1  # times that: a table with few things on it lies a little further out
_MAX_COMPONENTS = 192
_VIEW_TERMS = 5
_VIEW_MARGIN = 1.25  # times the range that was trained on
_LEAST_VIEW_RANGE = 0.15  # so that a fixed camera may be nudged and calibrated again


def pool(patches: Tensor) -> Tensor:
    """(N, patches, C) to (N, 3 C): the mean, the spread, and the upper half less the lower."""
    upper, lower = patches.chunk(2, dim=1)
    return torch.cat([patches.mean(1), patches.std(1), upper.mean(1) - lower.mean(1)], dim=1)


def view_of(camera: Camera) -> np.ndarray:
    """The logs of its height, its distance from the base and its focal length; pitch; roll."""
    pose = camera.pose
    eye = pose.translation - [0, 0, camera.table_height]
    right, down, forward = pose.rotation[2]
    logs = np.log(np.maximum([eye[2], np.linalg.norm(eye), lens_of(camera)[1]], 1e-3))
    return np.array([*logs, np.arcsin(-forward), np.arctan2(right, -down)])


class Novelty(nn.Module):
    """Until it is fitted, nothing is familiar."""

    mean: Tensor
    scale: Tensor
    axes: Tensor
    spread: Tensor  # along each axis, and last along any other direction
    threshold: Tensor
    view_range: Tensor

    def __init__(self, encoder_width: int) -> None:
        super().__init__()
        width = 3 * encoder_width
        components = min(_MAX_COMPONENTS, width // 4)
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        self.register_buffer("axes", torch.zeros(width, components))
        self.register_buffer("spread", torch.ones(components + 1))
        self.register_buffer("threshold", torch.tensor(1e-3))
        self.register_buffer("view_range", torch.tensor([[0.0], [1.0]]).repeat(1, _VIEW_TERMS))

    def _distance(self, pooled: Tensor) -> Tensor:
        rows = (pooled - self.mean) / self.scale
        along = rows @ self.axes
        across = (rows - along @ self.axes.T).norm(dim=1, keepdim=True)
        return (torch.cat([along, across], dim=1) / self.spread).norm(dim=1)

    def forward(self, patches: Tensor, camera: Camera | None) -> float:
        """Of one frame's (patches, C) standardised states."""
        novelty = float(self._distance(pool(patches[None])) / self.threshold) / _APPEARANCE_MARGIN
        if camera is None or camera.base_from_camera is None:
            return novelty
        low, high = self.view_range.cpu().numpy()
        excess = np.abs(2 * view_of(camera) - low - high) / (high - low).clip(min=1e-3)
        return max(novelty, float(excess.max()) / _VIEW_MARGIN)

    @torch.no_grad()
    def fit(self, pooled: Tensor, views: np.ndarray) -> None:
        """Half of the frames give the distance, and the other half its threshold.

        With no ``views``, as of footage with no calibrated pose, their range stays as it was.
        """
        fitted, held_out = pooled[::2], pooled[1::2]
        self.mean.copy_(fitted.mean(0))
        self.scale.copy_(fitted.std(0).clamp(min=1e-3))
        rows = ((fitted - self.mean) / self.scale).double()
        variances, axes = torch.linalg.eigh(rows.T @ rows / len(rows))
        # Few frames tell the spread along few axes. The others count as any other direction.
        kept = min(self.axes.shape[1], max(1, len(rows) // 4))
        self.axes.zero_()[:, -kept:] = axes[:, -kept:]
        self.spread.fill_(variances[:-kept].mean().clamp(min=1e-4).sqrt())
        self.spread[-1 - kept : -1] = variances[-kept:].clamp(min=1e-4).sqrt()
        self.threshold.copy_(self._distance(held_out).quantile(_QUANTILE))
        if len(views):
            low, high = views.min(0), views.max(0)
            slack = (_LEAST_VIEW_RANGE - (high - low)).clip(min=0) / 2
            self.view_range.copy_(torch.from_numpy(np.array([low - slack, high + slack])))
