"""The paper's synthetic task, at its sizes. Each test prompt is one sample."""

from __future__ import annotations

from functools import partial

import torch
from torch import Tensor

from spatio_research.methods.mamba_icl.algorithm import GatedPredictor, Prompts, train_predictor
from spatio_research.study.reproduction import Reproduction, Seed, seeded
from spatio_research.study.rows import first_against_rest

CLAIM = "A gated model classifies in context when most examples are outliers, and linear attention fails."
_WIDTH, _RELEVANT, _IRRELEVANT, _CONTEXT = 30, 6, 10, 20
_NORM, _OUTLIER_SIZE, _CORRUPT_IN_TRAINING, _STEPS, _PROMPTS = 3.0, 2.0, 0.6, 1500, 2000
_MIXTURES = torch.tensor([[0.7, 0.6, -0.4], [0.4, 0.7, -0.6], [-0.7, 0.5, 0.5]])


def _draw(count: int, corrupt: float, training: bool) -> tuple[Prompts, Tensor]:
    """Outliers have random labels in training. In a test they have flipped ones, and new directions."""
    shape, axes = (count, _CONTEXT + 1), _NORM * torch.eye(_WIDTH)
    sides, patterns = torch.randint(2, shape), torch.rand(count, _RELEVANT).argsort(1)
    clutter = axes[_RELEVANT + torch.randint(_IRRELEVANT, shape)] * (torch.rand(*shape, 1) - 0.5)
    inputs, truth = axes[patterns.gather(1, sides)] + clutter, 2.0 * sides - 1
    is_outlier = torch.rand(count, _CONTEXT) < corrupt
    directions = _OUTLIER_SIZE * (axes[-3:] if training else _MIXTURES @ axes[-3:])
    inputs[:, :-1] += is_outlier[..., None] * directions[torch.randint(3, is_outlier.shape)]
    wrong = torch.randn(is_outlier.shape).sign() if training else -truth[:, :-1]
    labels = torch.where(is_outlier, wrong, truth[:, :-1])
    return Prompts(inputs[:, :-1], labels, inputs[:, -1]), truth[:, -1]


def reproduce(seed: Seed = 0) -> Reproduction:
    seeded(seed)
    models = {"ours": GatedPredictor(_WIDTH), "linear attention": GatedPredictor(_WIDTH, False)}
    for model in models.values():
        train_predictor(model, partial(_draw, 128, _CORRUPT_IN_TRAINING, True), _STEPS)
    rows = []
    for corrupt in (0.7, 0.5, 0.2):
        prompts, truth = _draw(_PROMPTS, corrupt, False)
        errors = {name: (model(prompts).sign() != truth).numpy() for name, model in models.items()}
        rows += first_against_rest(f"errors, {corrupt:.0%} outliers", errors, "%", False)
    return {"claim": CLAIM, "rows": rows}
