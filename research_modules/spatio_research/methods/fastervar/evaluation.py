"""The head's time and error, beside the full head and one whose fine stages run at half size."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Annotated, Any

import cv2
import numpy as np
import torch
from pydantic import Field
from spatio_perception.geometry.boxes import overlaps
from spatio_perception.model.heads.dense import Maps
from spatio_perception.model.speed import fast_products
from spatio_sim.benchmarks.timing import interleaved
from torch import Tensor
from torch.nn import functional

from spatio_research.common.dense_pass import FOUND, dense_pass, found_boxes
from spatio_research.common.replacing import replaced
from spatio_research.fits import Fit
from spatio_research.methods.fastervar.algorithm import Block, calibrate, energy_rank
from spatio_research.methods.fastervar.plugin import NAME, fine_stages, scheduled
from spatio_research.study.frames import FIRST_TEST_FRAME, Frame, frames
from spatio_research.study.rows import Row, first_against_rest, ratio
from spatio_research.study.study import Study

_FITTING_FRAMES, _TEST_FRAMES, _HEAD_REPEATS, _LOOK_REPEATS = 16, 24, 100, 5
_SAME_BOX = 0.5  # intersection over union
_BOX_SLACK = 3  # boxes may err so many times more, as the refiner learns from ones that are 3 % off
Tolerance = Annotated[float, Field(ge=0, le=1)]


def _inputs(layer: torch.nn.Module, run: Callable[[], object]) -> tuple[Any, ...]:
    seen = []
    with layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs)):
        run()
    return seen[0]


def _head(study: Study, frame: Frame) -> Callable[[], Any]:
    """Return a call of the head alone, on this frame."""
    model, shown = study.perceiver.model, (frame.image, frame.layout.camera)
    if study.is_open:
        return dense_pass(model, *shown).head
    return partial(model.heads.dpt, *_inputs(model.heads.dpt, partial(model.look, *shown)))


def _depth(said: Any) -> Tensor:
    return said.log_depth.exp() if isinstance(said, Maps) else said.depth[0]


def _change(said: Any, full: Any) -> float:
    """Return the depth's AbsRel from the full head's, or the boxes' like change if that counts more.

    The dense head's fine stage gives the boxes too, and most of the depth is of the bare table.
    """
    change = float((_depth(said) / _depth(full) - 1).abs().mean())
    if isinstance(full, Maps) and (cells := full.quality.sigmoid() > FOUND).any():
        boxes = full.boxes[cells]
        sides = (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2)
        change = max(change, float(((said.boxes[cells] - boxes) / sides).abs().mean()) / _BOX_SLACK)
    return change


@torch.no_grad()
@fast_products()
def fit(study: Study, tolerance: Tolerance = 0.01) -> Fit:
    """``tolerance`` is the AbsRel that its depth may differ by from the full head's."""
    model = study.perceiver.model
    heads = [_head(study, frame) for frame in frames(study, 0, study.count(_FITTING_FRAMES))]
    full = [head() for head in heads]

    def error_of(shares: Sequence[float]) -> float:
        with scheduled(model, shares):
            return float(np.mean(list(map(_change, (head() for head in heads), full))))

    options = []
    for stage in fine_stages(model):
        maps = [_inputs(stage, head)[0][0].flatten(1).T for head in heads]
        by_energy = float(np.mean([energy_rank(rows) / min(rows.shape) for rows in maps]))
        options.append([0.0, 0.25, 0.5, round(by_energy, 2)])
    shares = calibrate(error_of, options, tolerance)
    return Fit(NAME, study.model, {}, {"shares": shares, "error": error_of(shares)})


@contextmanager
def _at_half_size(model: Any) -> Iterator[None]:
    def smaller(block: Block, features: Tensor) -> Tensor:
        result = block(functional.avg_pool2d(features, 2))
        return functional.interpolate(result, features.shape[2:], mode="bilinear")

    with ExitStack() as changes:
        for stage in fine_stages(model):
            changes.enter_context(replaced(stage, partial(smaller, stage.forward)))
        yield


def _errors(said: Any, frame: Frame) -> list[float]:
    """AbsRel, the share within a factor of 1.25, and millimetres at the target's pixel."""
    ratios = cv2.resize(_depth(said).cpu().numpy(), frame.depth.shape[::-1]) / frame.depth
    camera = frame.layout.camera
    target = camera.pose.inverse().apply(frame.layout.items[0].position)
    column, row = (
        camera.project(target).round().astype(int).clip(0, [camera.width - 1, camera.height - 1])
    )
    within = np.abs(np.log(ratios)) < np.log(1.25)
    return [
        np.abs(ratios - 1).mean(),
        within.mean(),
        1000 * abs(ratios[row, column] - 1) * np.linalg.norm(target),
    ]


def _boxed(maps: Maps, frame: Frame) -> tuple[int, int]:
    """Return how many of the frame's objects have a box of the head's, and how many there are."""
    fits = overlaps(frame.boxes, found_boxes(maps)).max(1, initial=0)
    return int((fits > _SAME_BOX).sum()), len(fits)


@torch.no_grad()
@fast_products()
def evaluate(study: Study, tolerance: Tolerance = 0.01) -> list[Row]:
    model, shares = study.perceiver.model, fit(study, tolerance).notes["shares"]
    unseen = frames(study, FIRST_TEST_FRAME, study.count(_TEST_FRAMES))
    heads = [_head(study, frame) for frame in unseen]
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
        for run, repeats in ((heads[0], _HEAD_REPEATS), (look, _LOOK_REPEATS))
    )
    said = {name: [under(name, head) for head in heads] for name in forms}
    errors = {name: np.array(list(map(_errors, own, unseen))) for name, own in said.items()}
    rows = [
        *first_against_rest("head, median", head_times, "ms", False, np.median),
        *first_against_rest(
            "head, 95th percentile", head_times, "ms", False, partial(np.quantile, q=0.95)
        ),
        *first_against_rest("whole look, median", whole_times, "ms", False, np.median),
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
    if study.is_open:
        boxed = {name: list(map(_boxed, own, unseen)) for name, own in said.items()}
        rows += first_against_rest("objects boxed", boxed, "%", True, ratio)
    return rows
