"""What the verified kernels save, beside plain PyTorch and beside taking the fastest unchecked."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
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
    Task,
    draw,
    success_rate,
    verify,
)
from spatio_research.study.frames import FIRST_TEST_FRAME, frames
from spatio_research.study.rows import Row, compare, first_against_rest
from spatio_research.study.study import Study

_FRAMES = 16
# Each spoils the right output, y, as a careless kernel might.
_FAULTS = (
    "torch.nn.functional.pad(y[..., : y.shape[-1] // 8 * 8], (0, y.shape[-1] % 8))",
    "y.bfloat16().to(y.dtype)",
    "y * 1.001",
    "y.squeeze()",
    "y.where(y.abs() > 1e-3, 0)",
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
    return Fit(plugin.NAME, None, {}, {**notes, "shapes_solved": solved})


def _planted(task: Task, fault: str) -> Candidate:
    source = (
        f"import torch\nfrom {kernels.__name__} import {task.name}\n"
        f"def bind(*weights):\n    return lambda x: (lambda y: {fault})({task.name}(*weights)(x))"
    )
    return Candidate("planted", source)


def _fails_a_unit_test(task: Task, candidate: Candidate) -> bool:
    """Run the usual check: ``assert_close`` with plain PyTorch, on a normal input of the main shape."""
    given, *weights = draw(task, task.shapes[0], 0)
    given = torch.randn(given.shape, generator=torch.Generator().manual_seed(0)).to(given)
    try:
        torch.testing.assert_close(
            candidate.load()(*weights)(given), task.baseline(*weights)(given)
        )
    except AssertionError:
        return True
    return False


def faults_caught(tasks: Sequence[Task]) -> list[Row]:
    planted = [(task, _planted(task, fault)) for task in tasks for fault in _FAULTS]
    ours = [verify(*pair, None).stage in ("run", "compare") for pair in planted]
    usual = {"one assert_close": [_fails_a_unit_test(*pair) for pair in planted]}
    return compare("planted faults caught", ours, usual, "%", True)


@torch.no_grad()
@fast_products()
def evaluate(study: Study) -> list[Row]:
    model, repeats, rows, unchecked = study.perceiver.model, study.count(30), [], {}
    outcomes, tasks = plugin.search(model), plugin.tasks_of(model)
    for task in tasks:
        outcome, (given, *weights) = outcomes[task.name], draw(task, task.shapes[0], 0)
        running = [one.candidate for one in outcome.history if one.stage in ("correct", "compare")]
        times = interleaved(
            {one.name: partial(one.load()(*weights), given) for one in running}, repeats
        )
        unchecked[task.name] = min(running, key=lambda one: np.median(times[one.name]))
        ours, plain = (
            times[(outcome.winner or outcome.history[0]).candidate.name],
            times[running[0].name],
        )
        rows += compare(
            f"{task.name}, median", ours, {"plain PyTorch": plain}, "ms", False, np.median
        )
    unseen = frames(FIRST_TEST_FRAME, study.count(_FRAMES))
    forms = {
        "ours": plugin.winners(outcomes),
        "plain PyTorch": {},
        "the fastest, unchecked": unchecked,
    }
    looks = [partial(model.look, frame.image, frame.layout.camera) for frame in unseen]
    passes, depths = {name: list[float]() for name in forms}, {}
    for _ in range(study.count(4)):
        for name, chosen in forms.items():
            with plugin.running_on(model, chosen):
                passes[name] += interleaved({name: looks[0]}, 4)[name].tolist()
    for name, chosen in forms.items():
        with plugin.running_on(model, chosen):
            depths[name] = np.array([look().depth for look in looks])
    exact = depths.pop("plain PyTorch")
    changes = {name: 1000 * np.abs(own - exact).max((1, 2)) for name, own in depths.items()}
    return [
        *rows,
        *first_against_rest("whole pass, median", passes, "ms", False, np.median),
        *first_against_rest("a frame's largest change in depth", changes, "mm", False),
        *faults_caught(tasks),
    ]
