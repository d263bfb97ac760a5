"""What the verified kernels save, beside plain PyTorch and beside taking the fastest unchecked."""

from __future__ import annotations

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
    Outcome,
    Task,
    draw,
    success_rate,
    verify,
)
from spatio_research.study.frames import FIRST_TEST_FRAME, frames
from spatio_research.study.rows import Row, compare, first_against_rest
from spatio_research.study.study import Study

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
    return Fit(plugin.NAME, None, {}, notes)


def _is_caught(task: Task, fault: str) -> bool:
    source = (
        f"import torch\nfrom {kernels.__name__} import {task.name}\n"
        f"def bind(*weights):\n    return lambda x: (lambda y: {fault})({task.name}(*weights)(x))"
    )
    return verify(task, Candidate("planted", source), None).stage in ("run", "compare")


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
    (frame,) = frames(FIRST_TEST_FRAME, 1)
    forms = {
        "ours": plugin.winners(outcomes),
        "plain PyTorch": {},
        "the fastest, unchecked": unchecked,
    }
    passes, drift = {name: list[float]() for name in forms}, {}
    look = partial(model.look, frame.image, frame.layout.camera)
    for _ in range(study.count(4)):
        for name, chosen in forms.items():
            with plugin.running_on(model, chosen):
                passes[name] += interleaved({name: look}, 4)[name].tolist()
                drift[name] = look().depth
    exact = drift.pop("plain PyTorch")
    caught = [_is_caught(task, fault) for task in tasks for fault in _FAULTS]
    solved, plainly = (
        [success_rate([Outcome(own.history[:tries]).solved() for own in outcomes.values()])]
        for tries in (None, 1)
    )
    return [
        *rows,
        *first_against_rest("whole pass, median", passes, "ms", False, np.median),
        *first_against_rest(
            "largest change in depth",
            {k: [1000 * np.abs(v - exact).max()] for k, v in drift.items()},
            "mm",
            False,
        ),
        *compare(
            "planted faults caught", caught, {"no verification": np.zeros(len(caught))}, "%", True
        ),
        *compare("shapes solved", solved, {"plain PyTorch": plainly}, "share", True),
    ]
