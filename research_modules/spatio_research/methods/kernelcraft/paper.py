"""The loop on five of a transformer's primitives, in two precisions and at random sizes.

The paper has a language model write assembly for new accelerators, and its baseline is each one's
compiler. Here the proposals are our own fixed variants, and the baseline is PyTorch's own kernel.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch
from scipy.stats import gmean
from spatio_perception.model.speed import fast_products

from spatio_research.methods.kernelcraft import kernels
from spatio_research.methods.kernelcraft.algorithm import Shape, craft, verify
from spatio_research.methods.kernelcraft.evaluation import race
from spatio_research.methods.kernelcraft.plugin import next_variant
from spatio_research.methods.kernelcraft.tasks import task_for
from spatio_research.study.reproduction import Reproduction, Seed, seeded
from spatio_research.study.rows import first_against_rest

CLAIM = (
    "Proposing, verifying and timing kernels gives ones that are right, and faster than the stock "
    "ones. Whether a language model can write and repair them is not tested."
)
_DRAWS, _REPEATS, _UNSEEN_SEED = 2, 9, 3


def _shapes(rng: np.random.Generator, name: str) -> list[Shape]:
    sizes = (32, 64), (2, 6)
    if name != "attention":
        sizes = (256, 768), (128, 512)
    return [
        (int(rng.integers(128, 512)), *(int(rng.integers(*own)) for own in sizes)) for _ in range(2)
    ]


@torch.no_grad()
@fast_products()
def reproduce(seed: Seed = 0) -> Reproduction:
    """Each operation, precision and draw of sizes is one sample."""
    rng, times, right = seeded(seed), dict[str, list[float]](), dict[str, list[bool]]()
    for name in _DRAWS * list(kernels.VARIANTS):
        for dtype in (torch.float32, torch.bfloat16):
            task = task_for(name, torch.zeros(0, dtype=dtype), _shapes(rng, name))
            unseen = replace(task, shapes=_shapes(rng, name))
            for way, (kernel, own) in race(task, craft(task, next_variant), _REPEATS).items():
                times.setdefault(way, []).append(float(np.median(own)))
                feedback = verify(unseen, kernel, None, _UNSEEN_SEED)
                right.setdefault(way, []).append(feedback.stage == "correct")
    rows = first_against_rest("time, geometric mean", times, "ms", False, gmean)
    rows += first_against_rest("right at new sizes", right, "%", True)
    return {"claim": CLAIM, "rows": rows}
