"""The answer module's losses: the paper's four, and three more.

"general" holds the language model to its own answers on other questions. "marks" teaches the module
to find the marks, and "readout" asks a linear layer to read the answers off its states. That layer
and the DPT head serve only in training.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from spatio_perception.language.point_questions import (
    TEMPLATES,
    answer_in_words,
    word,
)
from spatio_perception.model.answer_module import CELLS, AnswerModule, Condition, mark_pixels
from spatio_perception.model.heads.dpt import DualDPT
from spatio_perception.model.heads.grids import to_map
from spatio_perception.training.answers.samples import (
    GENERAL_QUESTIONS,
    GEOMETRY_TARGETS,
    QUANTITIES,
    Marked,
    Samples,
)
from spatio_perception.training.loop import Losses, Objective, mean_losses
from spatio_perception.training.losses import geometry_losses, token_loss
from spatio_perception.training.threads import pack, thread_tokens, turn_tokens

WEIGHTS = {"language": 0.6, "token": 0.2, "depth": 0.1, "ray": 0.1, "general": 2.0, "readout": 0.5}
WEIGHTS |= {"marks": 0.1}
_BINS = torch.linspace(np.log(0.03), np.log(3), 24)  # of log metres
_STATISTICS_SAMPLES = 64
_AS_SEEN = 0.15  # the share of samples that keep the marks that the frozen networks saw
_REHEARSED = 2  # samples without the language model, for each with it
_LATER = 10_000  # epochs, so that they get marks that the warm-up never had
# The vision rows are far larger than the module's states, and the condition is already trained.
_RATES = {"writes": 15.0, "condition": 0.2, "reads": 0.1}


class TrainingHeads(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.dpt = DualDPT(width, width, merge=1)
        lengths = len(QUANTITIES) - 1
        self._sizes = [lengths * len(_BINS), lengths + 1 + 2 * 3, 1]
        self.output = nn.Linear(width, sum(self._sizes))

    def readout_loss(self, states: Tensor, marked: Sequence[Marked]) -> Tensor:
        """Every one of the (B, rows, width) states is to hold every answer."""
        logs, positions = (
            states.new_tensor(np.array(rows), dtype=torch.float32)
            for rows in zip(
                *((np.log(one.quantities), one.positions) for one in marked), strict=True
            )
        )
        bins, values, nearer = self.output(states).float().split(self._sizes, dim=-1)
        directions = positions / positions[..., 2:]
        directions[..., 2] = positions[..., 2].log()
        truth = torch.cat([logs[:, :-1], 4 * logs[:, -1:], 3 * directions.flatten(1)], dim=1)
        errors = (values - truth.nan_to_num()[:, None]).abs().mean(1)
        soft = (-((logs[:, :-1, None].nan_to_num() - _BINS.to(logs)) / 0.15).square()).softmax(-1)
        chances = bins.unflatten(-1, soft.shape[1:]).log_softmax(-1).mean(1)
        order = functional.softplus(-logs[:, -1:].nan_to_num().sign() * nearer[..., 0]).mean(1)
        divergences = functional.kl_div(chances, soft, reduction="none").sum(-1)
        apart = QUANTITIES.index("point-distance")  # the hardest to learn, so it counts again
        terms = (
            (errors, truth),
            (divergences, logs[:, :-1]),
            (errors[:, apart] + divergences[:, apart] / 2, logs[:, apart]),
            (order, logs[:, -1]),
        )
        return sum((term * label.isfinite()).mean() for term, label in terms)  # type: ignore[return-value]


class AnswerTrainer:
    def __init__(
        self, module: AnswerModule, heads: TrainingHeads, samples: Samples, teacher: int
    ) -> None:
        """``teacher`` is how many of the features' first channels are the token loss's teacher."""
        self.module, self.heads, self._samples, self._teacher = module, heads, samples, teacher

    def fit_standardisation(self) -> None:
        rows = self._samples.split.training[:_STATISTICS_SAMPLES]
        features = torch.cat([self._samples.geometry(row)["features"] for row in rows]).float()
        self.module.condition.mean.copy_(features.mean((0, 1, 2)).half())
        self.module.condition.scale.copy_(features.std((0, 1, 2)).clamp(min=1e-3).half())

    def warm_up_objective(self) -> Objective:
        """Return the losses that need no language model, with which a step is far cheaper."""
        parts = self._parts()
        del parts["writes"], parts["reads"]
        return Objective(parts, self._silent, self._samples.split, WEIGHTS, muon=True)

    def language_objective(self, geometric: bool) -> Objective:
        """Return the losses through the language model, with or without the geometric ones."""

        def losses_of(rows: Sequence[int], epoch: int) -> Losses:
            each = [self._spoken(row, epoch, geometric) for row in rows]
            if geometric and self.heads.training:
                # The language model reads few samples, whose scales would be learnt by heart.
                rng = np.random.default_rng([rows[0], epoch, 5])
                others = rng.choice(self._samples.split.training, _REHEARSED * len(rows)).tolist()
                each += [self._silent(others, _LATER + epoch)] * len(others)
            return mean_losses(each)

        parts = self.module if self.module.config.method == "lora" else self._parts()
        rates = _RATES if geometric else {"writes": _RATES["writes"]}
        return Objective(parts, losses_of, self._samples.spoken_split(), WEIGHTS, rates, muon=True)

    def _silent(self, rows: Sequence[int], epoch: int) -> Losses:
        def count(row: int) -> int:
            return len(self._samples.frames[row])

        each = []
        for _, alike in itertools.groupby(sorted(rows, key=count), count):
            own = list(alike)
            cached, marked = zip(*(self._draw(row, epoch) for row in own), strict=True)
            condition = self.module.condition(*self._inputs(cached, marked))
            states = self.module.states_alone(condition)
            each += [self._geometric(condition, states, cached, marked)] * len(own)
        return mean_losses(each)

    def _parts(self) -> nn.ModuleDict:
        blocks: Any = self.module.spatio_vision.blocks
        inner = ("in_zero_proj", "frame_layer", "global_layer")
        return nn.ModuleDict(
            {
                "condition": self.module.condition,
                "reads": nn.ModuleList(block.narrow for block in blocks),
                "layers": nn.ModuleList(getattr(one, name) for one in blocks for name in inner),
                "writes": nn.ModuleList(block.out_zero_proj for block in blocks),
                "heads": self.heads,
            }
        )

    def _draw(self, row: int, epoch: int, fresh: bool = True) -> tuple[dict[str, Tensor], Marked]:
        cached, rng = self._samples.geometry(row), np.random.default_rng([row, epoch, 3])
        as_seen = not fresh or rng.random() < _AS_SEEN
        return cached, self._samples.mark(row, cached, None if as_seen else rng)

    def _inputs(
        self, cached: Sequence[dict[str, Tensor]], marked: Sequence[Marked]
    ) -> tuple[Tensor, Tensor]:
        backbone = self.module.backbone
        features = torch.stack([own["features"] for own in cached]).to(backbone.device)
        pixels = torch.stack([mark_pixels(own.images, backbone) for own in marked])
        is_mixed = torch.is_autocast_enabled(backbone.device.type)
        return features if is_mixed else features.float(), pixels

    def _geometric(
        self,
        condition: Condition,
        states: Sequence[Tensor],
        cached: Sequence[dict[str, Tensor]],
        marked: Sequence[Marked],
    ) -> Losses:
        device = self.module.backbone.device
        targets = {
            name: torch.cat([own[name] for own in cached]).to(device) for name in GEOMETRY_TARGETS
        }
        targets["depth_kind"] = targets["depth_kind"].long()
        normed = [functional.layer_norm(state, state.shape[-1:]) for state in states]
        maps = [to_map(state.flatten(0, 1)) for state in normed]
        geometry = self.heads.dpt(maps, maps[-1], targets["aspect"], targets["focal"])
        tokens = []
        # The last states are left free to hold the answers in every row.
        for state, own in zip(states[1], cached, strict=True):
            grid = own["features"][..., : self._teacher].to(device).permute(0, 3, 1, 2)
            teacher = functional.avg_pool2d(grid, CELLS).permute(0, 2, 3, 1).flatten(0, 2)
            tokens.append(token_loss(state.flatten(0, 1), teacher))
        return {
            **geometry_losses(geometry, targets),
            "marks": _mark_loss(condition.marks, np.stack([one.places for one in marked])),
            "token": torch.stack(tokens).mean(),
            "readout": self.heads.readout_loss(torch.cat(normed[-2:], 1).flatten(1, 2), marked),
        }

    def _spoken(self, row: int, epoch: int, geometric: bool) -> Losses:
        backbone, rng = self.module.backbone, np.random.default_rng([row, epoch, 4])
        # Without the mark loss, the vision tokens are the best way to know where the marks are.
        (cached, marked), spoken = self._draw(row, epoch, geometric), self._samples.language(row)
        tokens = spoken["tokens"].to(backbone.device)
        opening, joiner = backbone.opening([tokens.shape[1]] * len(tokens))
        # Without marks there is little else to ask, and that is when general questions are asked.
        count = 1 if np.isfinite(marked.positions).any() else 3
        general = rng.permutation(GENERAL_QUESTIONS)[:count]
        threads = [
            turn_tokens(spoken[f"asked {one}"].tolist(), spoken[f"said {one}"].tolist(), 0)
            for one in general
        ]
        threads += [thread_tokens(backbone, [turn], joiner, 1) for turn in _turns(marked, rng)]
        theirs = torch.cat([spoken[f"states {one}"] for one in general])
        packed = pack(backbone, opening, threads)
        is_vision = packed.ids == backbone.image_token_id
        condition = self.module.look(*self._inputs([cached], [marked]))
        with self.module.attached(condition, is_vision) as states:
            logits = backbone.model.lm_head(packed.states(backbone, tokens[None])).float()
        with torch.no_grad():
            plain = backbone.model.lm_head(theirs.to(backbone.device)).float().log_softmax(-1)
        own = logits[: len(theirs)].log_softmax(-1)
        losses = {"general": functional.kl_div(own, plain, reduction="batchmean", log_target=True)}
        if len(threads) > count:
            losses["language"] = functional.cross_entropy(
                logits[len(theirs) :], packed.targets[len(theirs) :]
            )
        if geometric and condition:
            losses |= self._geometric(condition, states, [cached], [marked])
        return losses


def _mark_loss(marks: Tensor, places: np.ndarray) -> Tensor:
    """The true chances are shared among the four cells nearest to a mark."""
    cells = math.isqrt(marks.shape[-1])
    at = marks.new_tensor(places * cells - 0.5).clamp(0, cells - 1)
    across, down = (1 - (at[..., None] - torch.arange(cells).to(at)).abs()).clamp(min=0).unbind(-2)
    truth = (down[..., None] * across[..., None, :]).flatten(-2).nan_to_num()
    truth = torch.cat([truth, at[..., :1].isnan()], dim=-1)
    return functional.kl_div(marks, truth, reduction="none").sum(-1).mean()


def _turns(marked: Marked, rng: np.random.Generator) -> list[tuple[str, str]]:
    """Return questions about the marks and the scene, each with its answer."""
    known = {
        name: value
        for name, value in zip(QUANTITIES[:-1], marked.quantities, strict=False)
        if np.isfinite(value)
    }
    letters = "".join(rng.permutation(["A", "B"])) if rng.random() < 0.2 else "AB"
    turns = []
    if marked.nearer:
        question = word(rng, TEMPLATES["point-order"], letters)
        turns.append((question, answer_in_words("point-order", marked.nearer)))
    for name, metres in known.items():
        topic = "point-range" if name.startswith("range") else name
        share = {"point-distance": 1, "point-range": 0.6}.get(
            topic, 0.15 if "range B" in known else 1
        )
        if rng.random() < share:
            about = name[-1] if topic == "point-range" else letters
            turns.append(
                (word(rng, TEMPLATES[topic], about), answer_in_words(topic, about, metres))
            )
    return turns
