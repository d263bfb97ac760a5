"""One camera's successive pictures, of which only the patches that changed are encoded again."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from spatio_robot import Camera
from torch import Tensor
from torch.nn import functional

from spatio_perception.model.backbones.encoder import VisionEncoder
from spatio_perception.model.spatiolm import SpatioLM, States
from spatio_perception.model.speed import fast_products
from spatio_perception.model.streaming.patchwise import Context, encode_patches, keeping

CHANGE = 10 / 255  # in any colour of any 4 by 4 pixels, over which a camera's noise averages out
NEW_VIEW = 0.5  # the share of changed patches from which the whole picture is encoded
# The other patches and the SV states slowly go stale. So there is a full pass after so many updates,
# or sooner once so many pictures in a row have been still.
MAX_UPDATES, SETTLED = 200, 20


@contextmanager
def own_modes() -> Iterator[None]:
    """What is kept in one call is updated in the next, whatever modes torch is in for each."""
    with torch.inference_mode(False), torch.no_grad(), fast_products(), ExitStack() as casts:
        for device in ("cpu", "cuda"):
            if torch.is_autocast_enabled(device):
                casts.enter_context(torch.autocast(device, enabled=False))
        yield


class Pass(NamedTuple):
    states: States
    encoded: float  # the share of the patches that went through the encoders


@dataclass
class _EncoderCache:
    encoder: VisionEncoder
    depths: Sequence[int]
    pixels: Tensor  # (1, 3, H, W): each patch as it was when it was last encoded
    contexts: list[Context]
    states: Tensor  # (depths, patches, C)

    def changed(self, pixels: Tensor) -> Tensor:
        """Return a grid of booleans, one for each patch."""
        difference = (pixels - self.pixels).float() * max(self.encoder.pixel_std)
        rows, columns = (side // self.encoder.patch_size for side in pixels.shape[-2:])
        largest = functional.avg_pool2d(difference, 4).abs().amax(1)
        return functional.adaptive_max_pool2d(largest, (rows, columns))[0] > CHANGE

    def update(self, pixels: Tensor, changed: Tensor) -> None:
        patches, size = changed.flatten().nonzero()[:, 0], self.encoder.patch_size
        if len(patches):
            states = encode_patches(self.encoder, pixels, patches, self.contexts, self.depths)
            self.states = self.states.index_copy(1, patches, states)
            renewed = changed.repeat_interleave(size, 0).repeat_interleave(size, 1)
            self.pixels = torch.where(renewed, pixels, self.pixels)


@dataclass
class _Kept:
    caches: list[_EncoderCache]
    sv: Tensor  # from the last full pass
    updates: int = 0
    still: int = 0  # pictures since the last update


class Memory:
    """Without ``reuse``, every new picture gets a full pass."""

    def __init__(self, model: SpatioLM, reuse: bool = True) -> None:
        self._model, self._reuse = model, reuse
        self._kept: _Kept | None = None
        self._setting: Hashable = None

    @classmethod
    def of_each(cls, model: SpatioLM, images: Sequence[np.ndarray], reuse: bool) -> list[Memory]:
        """A memory for each undistorted image, whose full passes are made now, in batches."""
        memories, shapes = (
            [cls(model, reuse) for _ in images],
            list(map(model.input_shapes, images)),
        )
        for shape in {tuple(own) for own in shapes}:
            rows = [row for row, own in enumerate(shapes) if tuple(own) == shape]
            pixels = _pixels(model, [images[row] for row in rows])
            for row, kept in zip(rows, _full_pass(model, pixels), strict=True):
                memories[row]._kept = kept
        return memories

    @own_modes()
    def look(self, image: np.ndarray, camera: Camera | None, purpose: Hashable) -> Pass:
        """Encode an undistorted picture. Another camera or ``purpose`` forces a full pass."""
        pixels, setting = _pixels(self._model, [image]), (purpose, image.shape, _numbers_of(camera))
        # Forgotten first, so that a pass which fails leaves nothing half written.
        kept, self._kept, share = self._kept, None, None
        if kept and self._setting is None and torch.equal(kept.caches[-1].pixels, pixels[-1]):
            share = 1.0  # its full pass was made ahead
        elif kept and self._reuse and setting == self._setting:
            share = _update(kept, pixels)
        if kept is None or share is None:
            (kept,), share = _full_pass(self._model, pixels), 1.0
        self._kept, self._setting = kept, setting
        return Pass(States([cache.states for cache in kept.caches], kept.sv), share)


def _pixels(model: SpatioLM, images: Sequence[np.ndarray]) -> list[Tensor]:
    shapes = model.input_shapes(images[0])
    return [
        encoder.pixels(images, shape)
        for (encoder, _), shape in zip(model.encoders, shapes, strict=True)
    ]


def _update(kept: _Kept, pixels: Sequence[Tensor]) -> float | None:
    """Return the share of the patches that were renewed, or None if it is time for a full pass."""
    if kept.updates >= MAX_UPDATES or (kept.updates and kept.still >= SETTLED):
        return None
    changes = [cache.changed(own) for cache, own in zip(kept.caches, pixels, strict=True)]
    share = float(torch.cat([changed.flatten() for changed in changes]).float().mean())
    if share >= NEW_VIEW:
        return None
    kept.still, kept.updates = (0, kept.updates + 1) if share else (kept.still + 1, kept.updates)
    for cache, own, changed in zip(kept.caches, pixels, changes, strict=True):
        cache.update(own, changed)
    return share


@own_modes()
def _full_pass(model: SpatioLM, pixels: Sequence[Tensor]) -> list[_Kept]:
    caches, outputs = [], []
    for (encoder, depths), batch in zip(model.encoders, pixels, strict=True):
        contexts = [Context() for _ in range(max(depths))]
        with keeping(encoder, contexts):
            outputs.append(encoder.encode(batch, depths))
        caches.append(
            [
                _EncoderCache(
                    encoder,
                    depths,
                    batch[row : row + 1],
                    [one.of_picture(row) for one in contexts],
                    states,
                )
                for row, states in enumerate(outputs[-1][1])
            ]
        )
    sv = model.run_module(*outputs[0], pixels[0].shape[-2] // model.backbone.patch_size)
    return [_Kept(own, states) for *own, states in zip(*caches, sv, strict=True)]


def _numbers_of(camera: Camera | None) -> tuple[float, ...]:
    if camera is None:
        return ()
    pose = camera.base_from_camera
    placed = () if pose is None else (*pose.translation, *pose.rotation.flat)
    return (camera.fx, camera.fy, camera.cx, camera.cy, camera.fisheye, *camera.distortion, *placed)
