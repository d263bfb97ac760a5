"""Running the model's hot operations on whichever verified kernels are fastest on this machine."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import torch
from spatio_perception.answering.endpoint import Endpoint
from spatio_perception.detection.tabletop.model import TabletopModel
from spatio_perception.model.speed import fast_products
from spatio_robot import SpatioError
from torch import Tensor, nn

from spatio_research.common.replacing import replaced
from spatio_research.compat import kernel_name
from spatio_research.fits import Fit
from spatio_research.methods.kernelcraft import kernels
from spatio_research.methods.kernelcraft.algorithm import (
    Candidate,
    Feedback,
    Outcome,
    Proposer,
    Shape,
    Task,
    craft,
    verify_apart,
)

NAME = "kernelcraft"
_WORTHWHILE = 1.05  # the least speed-up that is not noise
_OPT_IN = "would run code that a language model wrote, with all your rights. Add run_code=true to allow it."


def _sites(model: TabletopModel) -> dict[str, list[tuple[nn.Module, tuple[Tensor, ...]]]]:
    """For each operation, the layers that do it and their weights."""
    backbone = model.backbone
    encoder = [part for layer in backbone.encoder_layers for part in layer.modules()]
    norms = [
        part for part in backbone.language_model.modules() if hasattr(part, "variance_epsilon")
    ]
    return {
        "linear": [
            (one, (one.weight, one.bias))
            for one in encoder
            if isinstance(one, nn.Linear) and one.bias is not None
        ],
        "gelu": [(one, ()) for one in encoder if type(one).__name__ == "GELUTanh"],
        "rms_norm": [
            (one, (one.weight, one.weight.new_tensor(one.variance_epsilon))) for one in norms
        ],
    }


def _inputs(name: str, like: Tensor, shape: Shape) -> list[Tensor]:
    """Rows of very different sizes, since kernels go wrong at the extremes."""
    rows, width, outputs = shape
    given = torch.randn(1, rows, width) * torch.logspace(-3, 0.3, rows)[:, None]
    weights = {
        "linear": lambda: [torch.randn(outputs, width) / width**0.5, torch.randn(outputs)],
        "rms_norm": lambda: [torch.randn(width), torch.tensor(1e-5)],
    }.get(name, list)()
    return [tensor.to(like) for tensor in (given, *weights)]


def tasks_of(model: TabletopModel) -> list[Task]:
    backbone, sites = model.backbone, _sites(model)
    patches, width = (model.config.image_size // backbone.patch_size) ** 2, backbone.encoder_width
    main = {
        "linear": [(patches, width, 4 * width), (patches, 4 * width, width)],
        "gelu": [(patches, 4 * width, 0), (patches, width, 0)],
        "rms_norm": [(32, backbone.width, 0), (1, backbone.width, 0)],
    }
    like = torch.zeros(0, dtype=backbone.model.dtype, device=backbone.device)
    return [
        Task(
            name,
            plain,
            plain,
            partial(_inputs, name, like),
            [*shapes, (1, 8, 8), (7, 20, 3), (33, 100, 17)],
            inspect.getsource(plain),
        )
        for name, shapes in main.items()
        if sites[name] and (plain := getattr(kernels, name))
    ]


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
    model: TabletopModel, propose: Proposer = next_variant, budget: int = 15
) -> dict[str, Outcome]:
    return {task.name: craft(task, propose, budget) for task in tasks_of(model)}


def winners(outcomes: Mapping[str, Outcome]) -> dict[str, Candidate]:
    return {
        name: own.winner.candidate
        for name, own in outcomes.items()
        if own.winner and (own.speedup or 0) > _WORTHWHILE
    }


@contextmanager
def running_on(model: TabletopModel, chosen: Mapping[str, Candidate]) -> Iterator[None]:
    sites = _sites(model)
    with ExitStack() as changes:
        for name, candidate in chosen.items():
            bind = candidate.load()
            for layer, weights in sites[name]:
                changes.enter_context(replaced(layer, bind(*weights)))
        yield


class VerifiedKernels:
    """With no ``fit`` it searches now. A stored winner is verified again, on this machine."""

    def __init__(self, fit: Path | Fit | None = None, run_code: bool = False) -> None:
        self.chosen: dict[str, Candidate] | None = None
        if fit:
            self.chosen = {
                name: Candidate(kernel_name(kernel), source)
                for name, (kernel, source) in Fit.load(NAME, fit).notes["winners"].items()
            }
        for name, candidate in (self.chosen or {}).items():
            ours = [f"{kernels.__name__}:{variant}" for variant in kernels.VARIANTS[name]]
            if not run_code and (candidate.source is not None or candidate.name not in ours):
                raise SpatioError(f"This fit {_OPT_IN}")

    @fast_products()
    def attach(self, model: TabletopModel, fingerprint: str) -> None:
        if self.chosen is None:
            self.chosen = winners(search(model))
        for task in (task for task in tasks_of(model) if task.name in self.chosen):
            feedback = verify_apart(task, self.chosen[task.name], None, seed=2)
            if feedback.stage != "correct":
                raise SpatioError(
                    f"The stored {task.name} kernel is wrong here, {feedback.message}. Fit {NAME} again."
                )
        model.adaptations.enter_context(running_on(model, self.chosen))
