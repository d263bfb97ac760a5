"""A training run, in stages. Its folder ends up as::

cache/               the frozen backbone's states, and whatever else can be computed again
state/               optimiser state, to resume from
reader/, module/, heads/, close-up/, language/    a checkpoint and a report after each stage
model/               the finished checkpoint
ablations/NAME/      checkpoints whose heads were retrained with an input left out
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from spatio_robot.utils.ranks import launched_ranks

from spatio_perception import checkpoint
from spatio_perception.data.conversations import open_sets
from spatio_perception.model.config import OpenConfig
from spatio_perception.model.speed import fast_products, has_fast_bfloat16
from spatio_perception.training import tabletop_run
from spatio_perception.training.answers import run as answer_run
from spatio_perception.training.corpus import Corpus
from spatio_perception.training.open import run as open_run
from spatio_perception.training.recipe import Recipe
from spatio_perception.training.sampling import read_weights


@dataclass(frozen=True)
class Compute:
    """How a run uses the machine. On a GPU the last two are on by default."""

    device: str = "auto"
    dtype: str = "auto"
    mixed_precision: bool | None = None
    checkpointing: bool | None = None


def train(
    data: Sequence[Path],
    out: Path,
    recipe: Recipe,
    start: Path | None = None,
    compute: Compute | None = None,
    weights: Sequence[Path] = (),
) -> dict[str, Any]:
    """Run or resume, from new or from the checkpoint ``start``. Reports held-out losses by stage."""
    compute = compute or Compute()
    with launched_ranks(compute.device) as ranks, ExitStack() as held:
        sets = open_sets(data, out / "imported", ranks)
        corpus = Corpus(sets, read_weights(weights, sets) if weights else None)
        origin = checkpoint.read_config(start) if start else None
        is_open = isinstance(origin or recipe.config, OpenConfig)
        run: Any
        if is_open and "language" in recipe.stages:
            run, stages = (
                answer_run.AnswerRun,
                answer_run.choose_stages(recipe, corpus, start is None),
            )
        elif is_open:
            run = open_run.OpenRun
            stages = open_run.choose_stages(recipe, corpus, start is None)
        else:
            run = tabletop_run.TabletopRun
            stages = tabletop_run.choose_stages(
                recipe, corpus, origin.vocabulary if origin else None
            )
        settings = {
            **asdict(recipe),
            "config": (origin or recipe.config).model_dump(),
            "start": start and checkpoint.fingerprint(start),
            "data": corpus.digest(),
            "dtype": compute.dtype,
        }
        # Measuring what the heads' inputs are worth may be added to a finished run.
        settings["stages"] = [stage for stage in stages if stage != "ablations"]
        held.enter_context(ranks.job_folder(out, settings, beside="imported"))
        held.enter_context(fast_products())
        torch.manual_seed(0)
        device = ranks.device(compute.device)
        # Mixed precision does the rounding here, so a GPU does not change the weights' own.
        dtype = "native" if compute.dtype == "auto" else compute.dtype
        if start:
            model = checkpoint.load_checkpoint(start, device, dtype)
        else:
            backbone = checkpoint.load_backbone(recipe.config.backbone, device, dtype)
            config = recipe.config.fitted_to(backbone)
            if is_open:
                words = corpus.vocabulary
                config = config.model_copy(
                    update={"forms": words.kinds, "colour_terms": words.colours}
                )
            model = checkpoint.new_model(backbone, config)
        on_gpu = model.backbone.device.type == "cuda"
        # The answer module's prompts are short, and adapters' hooks do not outlast a forward pass.
        checkpoints = on_gpu if compute.checkpointing is None else compute.checkpointing
        if checkpoints and run is not answer_run.AnswerRun:
            held.enter_context(model.backbone.checkpointed())
        halves = on_gpu and has_fast_bfloat16(model.backbone.device)
        mixed = halves if compute.mixed_precision is None else compute.mixed_precision
        reports = run(model, corpus, recipe, out, ranks, start is None, mixed, stages).through()
        return {
            "model": str(out / "model"),
            "stages": reports,
            "ranks": ranks.count,
            "rank": ranks.index,
        }
