"""The depth head with cheaper fine stages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from spatio_perception.detection.tabletop.model import TabletopModel
from spatio_perception.model.open import OpenModel
from torch import nn

from spatio_research.common.replacing import replaced
from spatio_research.fits import Fit, Fitted
from spatio_research.methods.fastervar.algorithm import partial_stage

NAME = "fastervar"
_COARSE, _TILE, _RADIUS = 2, 8, 1


def fine_stages(model: OpenModel | TabletopModel) -> list[nn.Module]:
    """Return the residual branches that work on maps finer than the patches, the finest last."""
    if isinstance(model, OpenModel):
        return [model.heads.dense.fuse]
    return list(model.heads.dpt.depth_chain.refiners)[_COARSE:]


@contextmanager
def scheduled(model: OpenModel | TabletopModel, shares: Sequence[float]) -> Iterator[None]:
    """Meanwhile each fine stage computes this share of its tiles."""
    with ExitStack() as changes:
        for stage, share in zip(fine_stages(model), shares, strict=True):
            if share < 1:
                cheaper = partial(
                    partial_stage, stage.forward, share=share, tile=_TILE, radius=_RADIUS
                )
                changes.enter_context(replaced(stage, cheaper))
        yield


class CoarseFirst(Fitted):
    def __init__(self, fit: Path | Fit | None = None) -> None:
        super().__init__(NAME, fit)

    def take_up(self) -> None:
        *coarser, finest = self.fit.notes["shares"]
        before = "".join(f", and {share:.0%} of the one before" for share in coarser)
        self.note = f"computes {finest:.0%} of the finest stage{before}"

    def attach(self, model: OpenModel | TabletopModel, fingerprint: str) -> None:
        self.check(fingerprint)
        shares = self.fit.notes["shares"]
        model.adaptations.enter_context(scheduled(model, shares))
        if min(shares) < 1:
            model.alterations[NAME] = "/".join(f"{share:.2g}" for share in shares)
