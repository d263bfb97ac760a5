"""A training run, in stages. Its folder ends up as::

cache/               the frozen backbone's states, and whatever else can be computed again
state/               optimiser state, to resume from
reader/, module/, heads/, close-up/, language/    a checkpoint and a report after each stage
model/               the finished checkpoint
ablations/NAME/      checkpoints whose heads were retrained with an input left out
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from spatio_robot import SpatioError
from spatio_robot.ranks import Ranks, launched_ranks
from spatio_robot.storage import read_document, write_document

from spatio_perception.data.conversations import open_sets
from spatio_perception.detection.tabletop.growth import grow
from spatio_perception.language.vocabulary import Vocabulary
from spatio_perception.model import checkpoint
from spatio_perception.model.config import ANY_TOPIC
from spatio_perception.model.spatiolm import Heads, SpatioLM
from spatio_perception.model.speed import fast_products
from spatio_perception.training.completion import complete_labels
from spatio_perception.training.corpus import Corpus
from spatio_perception.training.crops import close_up_objective
from spatio_perception.training.features import cache_features
from spatio_perception.training.language import language_objective
from spatio_perception.training.loop import Loop, Objective
from spatio_perception.training.recipe import STAGES, Recipe
from spatio_perception.training.reports import write_curves, write_depth_samples
from spatio_perception.training.sampling import read_weights
from spatio_perception.training.text import reader_objective
from spatio_perception.training.vision import VisionTrainer

ABLATIONS: dict[str, dict[str, bool]] = {
    "both-inputs": {},
    "no-sv-states": {"heads_read_sv": False},
    "no-encoder-skip": {"heads_read_skip": False},
}
_REPORT = "training.json"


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
        stages = _choose_stages(recipe, corpus, origin.vocabulary if origin else None)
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
            model = SpatioLM(backbone, recipe.config.fitted_to(backbone)).eval()
        on_gpu = model.backbone.device.type == "cuda"
        if on_gpu if compute.checkpointing is None else compute.checkpointing:
            held.enter_context(model.backbone.checkpointed())
        halves = on_gpu and torch.cuda.is_bf16_supported()
        mixed = halves if compute.mixed_precision is None else compute.mixed_precision
        reports = _Run(model, corpus, recipe, out, ranks, start is None, mixed, stages).through()
        return {
            "model": str(out / "model"),
            "stages": reports,
            "ranks": ranks.count,
            "rank": ranks.index,
        }


def _choose_stages(recipe: Recipe, corpus: Corpus, known: Vocabulary | None) -> list[str]:
    labelled, objects = len(corpus.labelled.training), len(corpus.with_objects.training)
    words = (known or Vocabulary()) | corpus.vocabulary
    lacks = {
        "reader": None if words.kinds else "named objects",
        **dict.fromkeys(
            ("module", "heads", "ablations"), None if labelled else "depth or object labels"
        ),
        "close-up": None if objects and words.kinds else "object labels",
        "language": None if len(corpus.exchanges.training) else "conversations",
    }
    asked = set(recipe.stages)
    if asked <= {"ablations"}:
        unneeded = {"ablations", *["reader"] * (words == known)}
        asked |= {stage for stage in STAGES if not (lacks[stage] or stage in unneeded)}
    stages = [stage for stage in STAGES if stage in asked]
    for stage in stages or ["module"]:
        if lacks[stage]:
            raise SpatioError(
                f"The {stage} stage needs {lacks[stage]} to train on, and the data has none. "
                "The last tenth of a set is held out."
            )
    return stages


@dataclass
class _Run:
    model: SpatioLM
    corpus: Corpus
    recipe: Recipe
    out: Path
    ranks: Ranks
    is_new: bool
    mixed_precision: bool
    stages: Sequence[str]

    def through(self) -> dict[str, Any]:
        stages = self.stages
        self._prepare()
        names = [stage for stage in stages if stage != "ablations"]
        reports = {name: self._stage(name) for name in names}
        if self.ranks.is_first:
            checkpoint.save_checkpoint(self.model, self.out / "model")
        if "ablations" in stages:
            reports |= {f"ablations/{name}": self._stage(f"ablations/{name}") for name in ABLATIONS}
        self.ranks.wait()
        return reports

    @cached_property
    def _vision(self) -> VisionTrainer:
        model, folder = self.model, self.out / "cache" / "features"
        joint = "language" in self.stages and self.recipe.language_mode == "joint"
        teacher = self.recipe.teacher if joint or "module" in self.stages else None
        features = cache_features(
            folder, self.corpus, model.backbone, model.config, teacher, self.ranks
        )
        return VisionTrainer(model, self.corpus, features)

    def _prepare(self) -> None:
        """Whatever must be done before any training, or from the model as it starts."""
        stages = self.stages
        sees = bool({"module", "heads", "close-up"} & set(stages))
        if self.is_new:
            vocabulary = self.corpus.vocabulary if sees or "reader" in stages else Vocabulary()
            config = self.model.config.model_copy(
                update={**asdict(vocabulary), "use_close_up": False}
            )
            self.model = SpatioLM(self.model.backbone, config).eval()
        if list(stages) != ["reader"]:
            if self.is_new:
                self._vision.fit_standardisation()
            elif sees or self.recipe.language_mode == "joint":
                complete_labels(self._vision, self.out / "cache" / "labels", self.ranks)
        if not self.is_new:
            self.model = grow(self.model, self.corpus.vocabulary)
            if "_vision" in vars(self):
                self._vision.model = self.model

    def _stage(self, name: str) -> dict[str, Any]:
        folder = self.out / name
        if not (folder / _REPORT).exists():
            schedule = getattr(self.recipe, name.partition("/")[0].replace("-", "_"))
            loop = Loop(
                self.out / "state" / f"{name}.safetensors",
                schedule,
                self.ranks,
                self.mixed_precision,
            )
            trains_geometry = name in ("module", "heads") or name.startswith("ablations")
            self._configure(name)
            with self._vision.whitened(name == "module") if trains_geometry else nullcontext():
                objective = self._objective(name)
                curves = loop.fit(objective)
            if name == "module" or (name == "language" and self.is_new):
                self._vision.fit_novelty()
            figures = loop.validate(objective)
            if self.ranks.is_first:
                checkpoint.save_checkpoint(self.model, folder)
                write_curves(folder, curves)
                if "depth" in curves:
                    write_depth_samples(folder / "depth.png", self._vision)
                write_document(
                    folder / _REPORT, {key: round(value, 4) for key, value in figures.items()}
                )
            self.ranks.wait()
        # Every stage starts from stored weights, whether or not the run was interrupted.
        self.model.config = checkpoint.read_config(folder)
        checkpoint.load_weights(self.model, folder)
        return read_document(folder / _REPORT)

    def _configure(self, name: str) -> None:
        """Change the model's settings to those that it has after this stage."""
        model, topics = self.model, self.corpus.topics
        changes: dict[str, Any] = {}
        if name == "close-up":
            changes = {"use_close_up": True}
        elif name == "language":
            changes = {"answers": topics if topics and model.config.kinds else (ANY_TOPIC,)}
        elif name.startswith("ablations"):
            # Without the close-up, which would hide what the heads' inputs are worth.
            changes = {"heads_read_sv": True, "heads_read_skip": True, "use_close_up": False}
            changes |= ABLATIONS[Path(name).name]
        model.config = model.config.model_copy(update=changes)
        if name.startswith("ablations"):
            torch.manual_seed(0)
            model.heads = Heads(model.backbone, model.config).to(model.backbone.device)

    def _objective(self, name: str) -> Objective:
        cache, mode = self.out / "cache", self.recipe.language_mode
        if name == "reader":
            return reader_objective(self.model, self.recipe.sentences, cache / "text", self.ranks)
        if name == "module":
            return self._vision.module_objective()
        if name == "close-up":
            return close_up_objective(self.model, self.corpus)
        if name == "language":
            return language_objective(self._vision, mode != "frozen-geometry", mode == "joint")
        return self._vision.heads_objective(
            cache / ("states" if name == "heads" else "final-states"), self.ranks
        )
