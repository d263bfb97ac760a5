"""KernelCraft's loop (arXiv 2603.08721): propose a kernel, verify it, time it, and repair it.

A kernel is a ``bind(*weights)`` that returns a function of its inputs. The tolerances are ours.
"""

from __future__ import annotations

import multiprocessing
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

import torch
from torch import Tensor

Kernel = Callable[..., Callable[..., Tensor]]
Shape = tuple[int, ...]
Timer = Callable[[Callable[[], object]], float]
TIME_LIMIT = 60.0  # seconds for source code, the start of its process included
_UNSEEN_SEED = 1


@dataclass(frozen=True)
class Task:
    name: str
    reference: Kernel  # it is run in float64
    baseline: Kernel
    inputs: Callable[[Shape], Sequence[Tensor]]  # random ones: the inputs, and then the weights
    shapes: Sequence[Shape]  # the first is the one that matters most
    description: str = ""
    arity: int = 1  # how many of the tensors are inputs

    def call_of(self, bind: Kernel, tensors: Sequence[Tensor]) -> Callable[[], Tensor]:
        """Bind a kernel to the weights among these tensors, and return its call on the inputs."""
        return partial(bind(*tensors[self.arity :]), *tensors[: self.arity])


class Candidate(NamedTuple):
    """Named as "module:function", or else with ``source`` that defines ``bind``."""

    name: str
    source: str | None = None

    def load(self) -> Kernel:
        if self.source is None:
            return resolve_name(self.name)
        names: dict[str, Any] = {}
        exec(compile(self.source, self.name, "exec"), names)
        return names["bind"]


class Feedback(NamedTuple):
    candidate: Candidate
    stage: str  # where it failed: "compile", "run" or "compare". Or else "correct".
    message: str = ""
    matching: float = 0.0  # the share of elements, at the first shape that failed
    first_bad: tuple[int, ...] = ()
    times: tuple[float | None, ...] = ()  # for each shape, where it was right


Proposer = Callable[[Task, Sequence[Feedback]], Candidate | None]


def median_time(run: Callable[[], object], repeats: int = 15) -> float:
    def once() -> float:
        started = time.perf_counter()
        run()
        return time.perf_counter() - started

    return statistics.median([once() for _ in range(repeats + 2)][2:])


def draw(task: Task, shape: Shape, seed: int) -> Sequence[Tensor]:
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        return task.inputs(shape)


def tolerances(dtype: torch.dtype) -> tuple[float, float]:
    """Return the absolute and the relative error that an element may have."""
    return (1e-5, 1e-4) if dtype.itemsize > 2 else (1e-2, 1e-2)


@torch.no_grad()
def verify(task: Task, candidate: Candidate, timer: Timer | None, seed: int = 0) -> Feedback:
    """Every element must match, at every shape. Only what is right is timed."""
    try:
        bind = candidate.load()
    except Exception as error:
        return Feedback(candidate, "compile", repr(error)[:300])
    faults, times = [], list[float | None]()
    for shape in task.shapes:
        given = draw(task, shape, seed)
        wanted = task.call_of(task.reference, [tensor.double() for tensor in given])()
        times.append(None)
        try:
            own = [tensor.clone() for tensor in given]
            found = (call := task.call_of(bind, own))()
            is_intact = all(map(torch.equal, own[: task.arity], given))
            if (found.shape, found.dtype) != (wanted.shape, given[0].dtype) or not is_intact:
                raise ValueError("the output has another shape or type, or the input was changed")
        except Exception as error:
            faults.append(Feedback(candidate, "run", f"at {shape}: {error!r:.300}"))
            continue
        absolute, relative = tolerances(found.dtype)
        errors = (found.double() - wanted).abs().flatten()
        right = errors <= absolute + relative * wanted.abs().flatten()
        if right.all():
            times[-1] = timer(call) if timer else 0.0
        else:
            message = f"at {shape}: the largest error is {errors.max():.3g}"
            bad = tuple((~right).nonzero()[:3, 0].tolist())
            faults.append(
                Feedback(candidate, "compare", message, float(right.double().mean()), bad)
            )
    return (faults[0] if faults else Feedback(candidate, "correct", "", 1.0))._replace(
        times=tuple(times)
    )


def _in_child(threads: int, *arguments: Any) -> Feedback:
    torch.set_num_threads(threads)
    return verify(*arguments)


def verify_apart(task: Task, candidate: Candidate, timer: Timer | None, seed: int = 0) -> Feedback:
    """Source code runs in a process of its own, lest it hang or crash. That is no sandbox."""
    if candidate.source is None:
        return verify(task, candidate, timer, seed)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            arguments = torch.get_num_threads(), task, candidate, timer, seed
            return pool.apply_async(_in_child, arguments).get(TIME_LIMIT)
        except multiprocessing.TimeoutError:
            return Feedback(candidate, "run", f"it crashed, or took over {TIME_LIMIT:g} s")


@dataclass
class Outcome:
    history: list[Feedback] = field(default_factory=list)
    winner: Feedback | None = None  # the fastest that also passed on inputs it never saw
    speedup: float | None = None

    @property
    def first_success(self) -> int | None:
        return next((n for n, one in enumerate(self.history, 1) if one.stage == "correct"), None)

    def solved(self) -> int:
        """How many of the shapes some kernel got right."""
        return len(
            {at for one in self.history for at, own in enumerate(one.times) if own is not None}
        )


def craft(
    task: Task,
    propose: Proposer,
    budget: int = 15,
    timer: Timer = median_time,
    check: Callable[..., Feedback] = verify_apart,
) -> Outcome:
    outcome = Outcome()
    while len(outcome.history) < budget and (candidate := propose(task, outcome.history)):
        outcome.history.append(check(task, candidate, timer))
    correct = (one for one in outcome.history if one.stage == "correct")
    for one in sorted(correct, key=lambda one: one.times[0] or 0):
        if check(task, one.candidate, None, _UNSEEN_SEED).stage == "correct":
            plain = timer(task.call_of(task.baseline, draw(task, task.shapes[0], 0)))
            outcome.winner, outcome.speedup = one, plain / (one.times[0] or 1e-12)
            break
    return outcome


def success_rate(solved: Sequence[int | None], shapes: int = 5) -> float:
    """A task that is unsupported, given as None, leaves the denominator."""
    supported = [count for count in solved if count is not None]
    return sum(supported) / (shapes * len(supported))
