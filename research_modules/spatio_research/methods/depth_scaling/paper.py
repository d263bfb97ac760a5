"""The paper's toy model, made small: residual students of several depths learn from a deep teacher.

Each problem has a teacher whose blocks are independent, which should make its students an ensemble. It
also has one whose blocks are all the same, which is the paper's case of smooth dynamics. A law's floor
and factor are fitted on the shallower students, and it then predicts the deepest one's loss.
"""

from __future__ import annotations

import numpy as np
import torch
from scipy.optimize import nnls
from torch import Tensor
from torch.nn import functional

from spatio_research.methods.depth_scaling.algorithm import fit_law, update_angles
from spatio_research.study.reproduction import Reproduction, Seed, seeded
from spatio_research.study.rows import compare

CLAIM = "Where layers act as an ensemble, loss falls as 1 / depth, and not as its cube."
_WIDTH, _HIDDEN, _LOGITS, _TEACHER_DEPTH = 8, 16, 16, 48
_DEPTHS = np.array([2, 3, 4, 6, 8, 16])
_PROBLEMS, _EXAMPLES, _TESTS, _BATCH, _STEPS, _RATE = 6, 8192, 1024, 64, 700, 2e-2
_TEACHERS = 2 * _PROBLEMS  # the independent ones first. All are learnt from in one batch.


def _blocks(depth: int, gain: float) -> tuple[Tensor, Tensor]:
    """Return random (depth, teachers, inputs, outputs) weights into and out of the blocks."""
    into = torch.randn(depth, _TEACHERS, _WIDTH, _HIDDEN) / _WIDTH**0.5
    return into, gain * torch.randn(depth, _TEACHERS, _HIDDEN, _WIDTH) / _HIDDEN**0.5


def _normed(states: Tensor) -> Tensor:
    return states * states.square().mean(-1, keepdim=True).rsqrt()


def _stream(inputs: Tensor, into: Tensor, out: Tensor) -> list[Tensor]:
    """Return the (teachers, examples, width) states before each block, and after the last."""
    states = [inputs]
    for first, second in zip(into, out, strict=True):
        hidden = torch.bmm(_normed(states[-1]), first).relu()
        states.append(torch.baddbmm(states[-1], hidden * hidden, second))
    return states


def _student(depth: int, inputs: Tensor, taught: Tensor, head: Tensor) -> tuple[Tensor, np.ndarray]:
    """Return each student's KL divergence in nats, and its mean angle between updates, on new inputs."""
    into, out = (weights.requires_grad_() for weights in _blocks(depth, 0.1 / depth**0.5))
    # Deeper students take smaller steps in each block, so that all of them move as far.
    groups = [{"params": [into], "lr": _RATE}, {"params": [out], "lr": _RATE / depth**0.5}]
    optimiser = torch.optim.Adam(groups, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)

    def run(rows: Tensor) -> tuple[Tensor, list[Tensor]]:
        states = _stream(inputs[:, rows], into, out)
        logs = (_normed(states[-1]) @ head).log_softmax(-1)
        divergence = functional.kl_div(logs, taught[:, rows], reduction="none", log_target=True)
        return divergence.sum(-1).mean(-1), states

    for _ in range(_STEPS):
        optimiser.zero_grad()
        run(torch.randint(_TESTS, _EXAMPLES, (_BATCH,)))[0].sum().backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        losses, states = run(torch.arange(_TESTS))
    return losses, np.nanmean(update_angles(torch.stack(states).numpy()), axis=(0, 2))


def _miss(losses: np.ndarray, exponent: float) -> float:
    """Return the relative error of a law with this exponent, in the last of the (depths,) losses."""
    terms = np.column_stack([np.ones(len(_DEPTHS)), _DEPTHS**-exponent])
    factors = nnls(terms[:-1] / losses[:-1, None], np.ones(len(losses) - 1))[0]
    return float(abs(terms[-1] @ factors / losses[-1] - 1))


def reproduce(seed: Seed = 0) -> Reproduction:
    seeded(seed)
    into, out = _blocks(_TEACHER_DEPTH, _TEACHER_DEPTH**-0.5)
    # Steps that all point one way add up faster, so they are made smaller.
    into[:, _PROBLEMS:] = into[0, _PROBLEMS:].clone()
    out[:, _PROBLEMS:] = out[0, _PROBLEMS:] * _TEACHER_DEPTH**-0.5
    inputs = torch.randn(_TEACHERS, _EXAMPLES, _WIDTH)
    head = torch.randn(_TEACHERS, _WIDTH, _LOGITS) / _WIDTH**0.5
    taught = (_normed(_stream(inputs, into, out)[-1]) @ head).log_softmax(-1)
    students = [_student(int(depth), inputs, taught, head) for depth in _DEPTHS]
    losses = np.column_stack([own for own, _ in students]).astype(float)
    inverse, cube = ([_miss(own, power) for own in losses[:_PROBLEMS]] for power in (1.0, 3.0))
    exponents = np.array([fit_law(_DEPTHS[:, None], own).exponents[0] for own in losses])
    rows = compare("error in the deepest one's loss", inverse, {"1 / depth^3": cube}, "%", False)
    for name, unit, own in (
        ("fitted exponent, off 1 by", "", np.abs(exponents - 1)),
        ("angle between updates, off 90 by", "degrees", np.abs(students[-1][1] - 90)),
    ):
        rows += compare(name, own[:_PROBLEMS], {"a smooth teacher": own[_PROBLEMS:]}, unit, False)
    return {"claim": CLAIM, "rows": rows}
