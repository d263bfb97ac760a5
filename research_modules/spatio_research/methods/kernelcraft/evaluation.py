"""What the verified kernels save, beside plain PyTorch and beside taking the fastest unchecked."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from spatio_perception.model.speed import fast_products
from spatio_sim.benchmarks.timing import interleaved

from spatio_research.fits import Fit
from spatio_research.methods.kernelcraft import kernels, plugin
from spatio_research.methods.kernelcraft.algorithm import (
    Candidate,
    Outcome,
    Task,
    draw,
    success_rate,
    tolerances,
    verify,
)
from spatio_research.methods.kernelcraft.sites import running_on
from spatio_research.study.frames import FIRST_TEST_FRAME, frames
from spatio_research.study.rows import Row, compare, first_against_rest
from spatio_research.study.study import Study

_FRAMES, _REPEATS = 9, 15
# Each spoils the right output, y, as a careless kernel might. Their sizes follow y's precision.
_FAULTS = (
    "torch.nn.functional.pad(y[..., : y.shape[-1] // 8 * 8], (0, y.shape[-1] % 8))",
    "y.to({coarser}).to(y.dtype)",
    "y * (1 + 10 * {relative})",
    "y.squeeze()",
    "y.where(y.abs() > 10 * {relative}, 0)",
)


def fit(
    study: Study,
    proposer: str = "",
    run_code: bool = False,
    budget: Annotated[int, Field(ge=1, le=100)] = 15,
) -> Fit:
    """``proposer`` is an endpoint's ``URL#NAME``, to have a language model write the kernels."""
    outcomes = plugin.search(
        study.perceiver.model, plugin.choose_proposer(proposer, run_code), budget
    )
    tries = {
        name: [[one.candidate.name, one.stage, one.message] for one in own.history]
        for name, own in outcomes.items()
    }
    firsts = {name: own.first_success for name, own in outcomes.items()}
    notes = {"winners": plugin.winners(outcomes), "tries": tries, "first_success": firsts}
    solved = success_rate([own.solved() for own in outcomes.values()])
    return Fit(plugin.NAME, None, {}, {**notes, "shapes_solved": solved, "open": study.is_open})


def _planted(task: Task, fault: str) -> Candidate:
    dtype = draw(task, task.shapes[-1], 0)[0].dtype
    coarser = torch.bfloat16 if dtype.itemsize > 2 else torch.float8_e4m3fn
    fault = fault.format(coarser=coarser, relative=tolerances(dtype)[1])
    source = (
        f"import torch\nfrom {kernels.__name__} import {task.name}\n"
        f"def bind(*weights):\n    return lambda *x: (lambda y: {fault})({task.name}(*weights)(*x))"
    )
    return Candidate("planted", source)


def _fails_a_unit_test(task: Task, candidate: Candidate) -> bool:
    """Run the usual check: ``assert_close`` with plain PyTorch, on a normal input of the main shape."""
    tensors, noise = list(draw(task, task.shapes[0], 0)), torch.Generator().manual_seed(0)
    for index, given in enumerate(tensors[: task.arity]):
        tensors[index] = torch.randn(given.shape, generator=noise).to(given)
    try:
        torch.testing.assert_close(
            task.call_of(candidate.load(), tensors)(), task.call_of(task.baseline, tensors)()
        )
    except AssertionError:
        return True
    return False


def faults_caught(tasks: Sequence[Task]) -> list[Row]:
    planted = [(task, _planted(task, fault)) for task in tasks for fault in _FAULTS]
    ours = [verify(*pair, None).stage in ("run", "compare") for pair in planted]
    usual = {"one assert_close": [_fails_a_unit_test(*pair) for pair in planted]}
    return compare("planted faults caught", ours, usual, "%", True)


def race(task: Task, outcome: Outcome, repeats: int) -> dict[str, tuple[Candidate, np.ndarray]]:
    """Return the kernel that each way of choosing takes, with its milliseconds when timed afresh.

    The first that was tried must be plain PyTorch.
    """
    tensors = draw(task, task.shapes[0], 0)
    running = [one.candidate for one in outcome.history if one.stage in ("correct", "compare")]
    calls = {one.name: task.call_of(one.load(), tensors) for one in running}
    heats = interleaved(calls, repeats)
    chosen = {
        "ours": plugin.winners({task.name: outcome}).get(task.name, running[0]),
        "plain PyTorch": running[0],
        "the fastest, unchecked": min(running, key=lambda one: np.median(heats[one.name])),
    }
    final = interleaved({one.name: calls[one.name] for one in chosen.values()}, repeats)
    return {way: (one, final[one.name]) for way, one in chosen.items()}


def _whole_looks(study: Study, forms: Mapping[str, Mapping[str, Candidate]]) -> list[Row]:
    """Every form looks at each frame in turn, so that a busy machine slows them all alike."""
    perceiver, unseen = study.perceiver, frames(study, FIRST_TEST_FRAME, study.count(_FRAMES))
    times, errors = ({name: list[float]() for name in forms} for _ in range(2))
    depths = {name: list[np.ndarray]() for name in forms}
    for chosen in forms.values():  # a kernel's first call is slower
        with running_on(perceiver.model, chosen):
            perceiver.perceive(unseen[-1].image, unseen[-1].layout.camera)
    for number, frame in enumerate(unseen):
        # So is the first look at a frame, and they take turns to make it.
        for name in np.roll(list(forms), number).tolist():
            with running_on(perceiver.model, forms[name]):
                started = time.perf_counter()
                depth = perceiver.perceive(frame.image, frame.layout.camera).raw_depth
                times[name].append(1000 * (time.perf_counter() - started))
            depths[name].append(depth)
            errors[name].append(np.nanmean(np.abs(depth / frame.depth - 1)))
    plain = depths.pop("plain PyTorch")
    changes = {
        name: [1000 * np.abs(one - exact).mean() for one, exact in zip(own, plain, strict=True)]
        for name, own in depths.items()
    }
    return [
        *first_against_rest("whole look, median", times, "ms", False, np.median),
        *first_against_rest("depth error", errors, "AbsRel", False),
        *first_against_rest("mean change in depth", changes, "mm", False),
    ]


@torch.no_grad()
@fast_products()
def evaluate(study: Study) -> list[Row]:
    model, rows = study.perceiver.model, []
    outcomes, tasks = plugin.search(model), plugin.tasks_of(model)
    forms = {"ours": plugin.winners(outcomes), "plain PyTorch": {}, "the fastest, unchecked": {}}
    for task in tasks:
        ways = race(task, outcomes[task.name], study.count(_REPEATS))
        forms["the fastest, unchecked"][task.name] = ways.pop("the fastest, unchecked")[0]
        times = {way: own for way, (_, own) in ways.items()}
        rows += first_against_rest(f"{task.name}, median", times, "ms", False, np.median)
    return [*_whole_looks(study, forms), *rows, *faults_caught(tasks)]
