"""The depth head's time and error, beside the full head and one whose fine stages run at half size."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Annotated, Any

import cv2
import numpy as np
import torch
from pydantic import Field
from spatio_perception.detection.tabletop.model import TabletopModel
from spatio_perception.model.speed import fast_products
from spatio_sim.benchmarks.timing import interleaved
from torch import Tensor
from torch.nn import functional

from spatio_research.common.replacing import replaced
from spatio_research.fits import Fit
from spatio_research.methods.fastervar.algorithm import Block, calibrate, energy_rank
from spatio_research.methods.fastervar.plugin import NAME, fine_stages, scheduled
from spatio_research.study.frames import FIRST_TEST_FRAME, Frame, frames
from spatio_research.study.rows import Row, first_against_rest
from spatio_research.study.study import Study

_FRAMES = 32
Tolerance = Annotated[float, Field(ge=0, le=1)]


def _inputs(layer: torch.nn.Module, run: Callable[[], object]) -> tuple[Any, ...]:
    seen = []
    with layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs)):
        run()
    return seen[0]


def _heads(model: TabletopModel, own: Sequence[Frame]) -> list[Callable[[], Tensor]]:
    """For each frame, a call of the depth head alone."""
    head = model.heads.dpt
    inputs = (_inputs(head, partial(model.look, one.image, one.layout.camera)) for one in own)
    return [partial(lambda given: head(*given).depth[0], given) for given in inputs]


@torch.no_grad()
def fit(study: Study, tolerance: Tolerance = 0.01) -> Fit:
    """``tolerance`` is the AbsRel that it may differ by from the full head."""
    model = study.perceiver.model
    heads = _heads(model, frames(0, study.count(_FRAMES)))
    full = torch.stack([head() for head in heads])

    def error_of(shares: Sequence[float]) -> float:
        with scheduled(model, shares):
            return float((torch.stack([head() for head in heads]) / full - 1).abs().mean())

    options = []
    for stage in fine_stages(model):
        maps = [_inputs(stage, head)[0][0].flatten(1).T for head in heads]
        by_energy = float(np.mean([energy_rank(rows) / min(rows.shape) for rows in maps]))
        options.append([0.0, 0.25, 0.5, round(by_energy, 2)])
    shares = calibrate(error_of, options, tolerance)
    return Fit(NAME, study.model, {}, {"shares": shares, "error": error_of(shares)})


@contextmanager
def _at_half_size(model: TabletopModel) -> Iterator[None]:
    def smaller(block: Block, features: Tensor) -> Tensor:
        result = block(functional.avg_pool2d(features, 2))
        return functional.interpolate(result, features.shape[2:], mode="bilinear")

    with ExitStack() as changes:
        for stage in fine_stages(model):
            changes.enter_context(replaced(stage, partial(smaller, stage.forward)))
        yield


def _errors(depth: Tensor, frame: Frame) -> list[float]:
    """AbsRel, the share within a factor of 1.25, and millimetres at the target's pixel."""
    ratio = cv2.resize(depth.cpu().numpy(), frame.depth.shape[::-1]) / frame.depth
    camera = frame.layout.camera
    target = camera.pose.inverse().apply(frame.layout.items[0].position)
    column, row = (
        camera.project(target).round().astype(int).clip(0, [camera.width - 1, camera.height - 1])
    )
    within = np.abs(np.log(ratio)) < np.log(1.25)
    return [
        np.abs(ratio - 1).mean(),
        within.mean(),
        1000 * abs(ratio[row, column] - 1) * np.linalg.norm(target),
    ]


@torch.no_grad()
@fast_products()
def evaluate(study: Study, tolerance: Tolerance = 0.01) -> list[Row]:
    model, shares = study.perceiver.model, fit(study, tolerance).notes["shares"]
    unseen = frames(FIRST_TEST_FRAME, study.count(_FRAMES))
    heads = _heads(model, unseen)
    forms: dict[str, Callable[[], AbstractContextManager[None]]] = {
        "ours": partial(scheduled, model, shares),
        "the full head": nullcontext,
        "half-size fine stages": partial(_at_half_size, model),
    }

    def under(name: str, run: Callable[[], Any]) -> Any:
        with forms[name]():
            return run()

    look = partial(study.perceiver.perceive, unseen[0].image, unseen[0].layout.camera)
    head_times, whole_times = (
        interleaved({name: partial(under, name, run) for name in forms}, study.count(repeats))
        for run, repeats in ((heads[0], 200), (look, 20))
    )
    errors = {
        name: np.array(
            [_errors(under(name, head), frame) for head, frame in zip(heads, unseen, strict=True)]
        )
        for name in forms
    }
    rows = [
        *first_against_rest("head, median", head_times, "ms", False, np.median),
        *first_against_rest(
            "head, 95th percentile", head_times, "ms", False, partial(np.quantile, q=0.95)
        ),
        *first_against_rest("whole pass, median", whole_times, "ms", False, np.median),
    ]
    measures = (
        ("depth error", "AbsRel", False),
        ("within 1.25", "%", True),
        ("raw error at the target", "mm", False),
    )
    for column, (name, unit, higher) in enumerate(measures):
        rows += first_against_rest(
            name, {key: own[:, column] for key, own in errors.items()}, unit, higher
        )
    return rows
