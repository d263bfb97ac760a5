"""One camera's successive pictures, of which only the patches that changed are encoded again."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from spatio_robot import Camera
from torch import Tensor
from torch.nn import functional

from spatio_perception.model.spatiolm import Sight, SpatioLM
from spatio_perception.model.speed import fast_products
from spatio_perception.model.streaming.patchwise import Context, encode_patches, keeping

CHANGE = 10 / 255  # in any colour of any 4 by 4 pixels, over which a camera's noise averages out
NEW_VIEW = 0.5  # the share of changed patches from which the whole picture is encoded
# The other patches and the SV states slowly go stale. So there is a full pass after so many updates,
# or sooner once so many pictures in a row have been still.
MAX_UPDATES, SETTLED = 200, 20


@contextmanager
def _own_modes() -> Iterator[None]:
    """What is kept in one call is updated in the next, whatever modes torch is in for each."""
    with torch.inference_mode(False), torch.no_grad(), fast_products(), ExitStack() as casts:
        for device in ("cpu", "cuda"):
            if torch.is_autocast_enabled(device):
                casts.enter_context(torch.autocast(device, enabled=False))
        yield


@dataclass
class _Kept:
    pixels: Tensor  # (1, 3, S, S): each patch as it was when it was last encoded
    contexts: list[Context]
    patches: Tensor  # (1, depths, patches, C) standardised
    states: Tensor  # (1, taps, tokens, width) of the SV module, from the last full pass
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
        """A memory for each undistorted image, whose full passes are made now, in one batch."""
        memories = [cls(model, reuse) for _ in images]
        pixels = model.backbone.pixels(images, model.config.image_size)
        for memory, kept in zip(memories, _full_pass(model, pixels), strict=True):
            memory._kept = kept
        return memories

    @_own_modes()
    def look(self, image: np.ndarray, camera: Camera | None, purpose: Hashable) -> Sight:
        """As ``SpatioLM.look``. Another camera or ``purpose`` forces a full pass."""
        model = self._model
        pixels = model.backbone.pixels([image], model.config.image_size)
        setting = purpose, image.shape, _numbers_of(camera)
        # Forgotten first, so that a pass which fails leaves nothing half written.
        kept, self._kept, share = self._kept, None, 1.0
        if kept and self._setting is None and torch.equal(kept.pixels, pixels):
            pass  # its full pass was made ahead
        elif (
            kept
            and self._reuse
            and setting == self._setting
            and kept.updates < MAX_UPDATES
            and not (kept.updates and kept.still >= SETTLED)
            and (changed := self._changed(kept.pixels, pixels)).float().mean() < NEW_VIEW
        ):
            share = float(changed.float().mean())
            kept.still = 0 if share else kept.still + 1
            if share:
                self._update(kept, pixels, changed)
        else:
            (kept,) = _full_pass(model, pixels)
        self._kept, self._setting = kept, setting
        return model.describe(kept.states, kept.patches, image, camera)._replace(encoded=share)

    def _changed(self, before: Tensor, now: Tensor) -> Tensor:
        """(side, side) booleans."""
        backbone = self._model.backbone
        difference = functional.avg_pool2d((now - before).float() * max(backbone.pixel_std), 4)
        side = now.shape[-1] // backbone.patch_size
        return functional.adaptive_max_pool2d(difference.abs().amax(1), side)[0] > CHANGE

    def _update(self, kept: _Kept, pixels: Tensor, changed: Tensor) -> None:
        model, patches = self._model, changed.flatten().nonzero()[:, 0]
        states = encode_patches(
            model.backbone, pixels, patches, kept.contexts, model.config.encoder_depths
        )
        kept.patches = kept.patches.index_copy(2, patches, model.standardise(states)[None])
        size = model.backbone.patch_size
        renewed = changed.repeat_interleave(size, 0).repeat_interleave(size, 1)
        kept.pixels, kept.updates = torch.where(renewed, pixels, kept.pixels), kept.updates + 1


@_own_modes()
def _full_pass(model: SpatioLM, pixels: Tensor) -> list[_Kept]:
    contexts = [Context() for _ in range(max(model.config.encoder_depths))]
    with keeping(model.backbone, contexts):
        encoded = model.encode_samples(pixels)
    states = model.sv_states(encoded)
    return [
        _Kept(
            pixels[index : index + 1],
            [context.of_picture(index) for context in contexts],
            encoded.patches[index],
            states[index],
        )
        for index in range(len(pixels))
    ]


def _numbers_of(camera: Camera | None) -> tuple[float, ...]:
    if camera is None:
        return ()
    pose = camera.base_from_camera
    placed = () if pose is None else (*pose.translation, *pose.rotation.flat)
    return (camera.fx, camera.fy, camera.cx, camera.cy, *camera.distortion, *placed)
