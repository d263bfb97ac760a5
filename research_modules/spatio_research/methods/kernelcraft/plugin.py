"""Running the model's hot operations on whichever verified kernels are fastest on this machine."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from spatio_perception.answering.endpoint import Endpoint
from spatio_perception.model.spatiolm import SpatioLM
from spatio_perception.model.speed import fast_products
from spatio_robot import SpatioError

from spatio_research.compat import kernel_name
from spatio_research.fits import Fit
from spatio_research.methods.kernelcraft import kernels
from spatio_research.methods.kernelcraft.algorithm import (
    Candidate,
    Feedback,
    Outcome,
    Proposer,
    Task,
    craft,
    verify_apart,
)
from spatio_research.methods.kernelcraft.sites import running_on
from spatio_research.methods.kernelcraft.tasks import tasks_of

NAME = "kernelcraft"
_WORTHWHILE = 1.05  # the least speed-up that is not noise
_OPT_IN = "would run code that a language model wrote, with all your rights. Add run_code=true to allow it."


def next_variant(task: Task, history: Sequence[Feedback]) -> Candidate | None:
    names = kernels.VARIANTS[task.name][len(history) :]
    return Candidate(f"{kernels.__name__}:{names[0]}") if names else None


def choose_proposer(address: str, run_code: bool) -> Proposer:
    """Our own variants, or else an endpoint's model, which is shown how its last try went."""
    if not address:
        return next_variant
    if not run_code:
        raise SpatioError(f"This proposer {_OPT_IN}")
    endpoint = Endpoint(address)

    def propose(task: Task, history: Sequence[Feedback]) -> Candidate:
        prompt = (
            "Write a faster PyTorch equivalent of this, in one Python block that has its imports "
            f"and names the outer function bind.\n{task.description}"
        )
        for last in history[-1:]:
            prompt += (
                f"\nYour last try:\n{last.candidate.source}\nResult: {last.stage} {last.message}. "
                f"Matching {last.matching:.0%}, first bad {last.first_bad}, seconds {last.times}."
            )
        reply = endpoint.complete(prompt, 1000)
        block = re.search(r"```(?:python)?\n(.*?)```", reply, re.DOTALL)
        return Candidate(f"proposal {len(history) + 1}", block[1] if block else reply)

    return propose


@fast_products()
def search(
    model: SpatioLM, propose: Proposer = next_variant, budget: int = 15
) -> dict[str, Outcome]:
    return {task.name: craft(task, propose, budget) for task in tasks_of(model)}


def winners(outcomes: Mapping[str, Outcome]) -> dict[str, Candidate]:
    return {
        name: own.winner.candidate
        for name, own in outcomes.items()
        if own.winner and (own.speedup or 0) > _WORTHWHILE
    }


class VerifiedKernels:
    """With no ``fit`` it searches now. A stored winner is verified again, on this machine."""

    def __init__(self, fit: Path | Fit | None = None, run_code: bool = False) -> None:
        self.chosen: dict[str, Candidate] | None = None
        self.open_vocabulary, self.note = True, ""
        if fit:
            stored = Fit.load(NAME, fit)
            self.open_vocabulary = stored.is_open
            self.chosen = {
                name: Candidate(kernel_name(kernel), source)
                for name, (kernel, source) in stored.notes["winners"].items()
            }
        for name, candidate in (self.chosen or {}).items():
            ours = [f"{kernels.__name__}:{variant}" for variant in kernels.VARIANTS[name]]
            if not run_code and (candidate.source is not None or candidate.name not in ours):
                raise SpatioError(f"This fit {_OPT_IN}")

    @fast_products()
    def attach(self, model: SpatioLM, fingerprint: str) -> None:
        if self.chosen is None:
            self.chosen = winners(search(model))
        running = {}
        for task in (task for task in tasks_of(model) if task.name in self.chosen):
            running[task.name] = self.chosen[task.name]
            feedback = verify_apart(task, running[task.name], None, seed=2)
            if feedback.stage != "correct":
                raise SpatioError(
                    f"The stored {task.name} kernel is wrong here, {feedback.message}. Fit {NAME} again."
                )
        model.adaptations.enter_context(running_on(model, running))
        self.note = (
            f"runs verified kernels for {', '.join(running)}"
            if running
            else "found no kernel that is both right and faster"
        )
