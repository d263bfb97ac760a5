"""The layers' angles, and answers without the least turning layers, beside other ways to skip.

An open-vocabulary model is asked about marked points, since that is where "auto" generates its answer.
"""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from spatio_sim.benchmarks.records import Record

from spatio_research.common.probing import probe_of
from spatio_research.fits import Fit
from spatio_research.methods.depth_scaling.algorithm import fit_law, step_angles, update_angles
from spatio_research.methods.depth_scaling.plugin import NAME, SKIPPED, without_layers
from spatio_research.study.plots import plot
from spatio_research.study.questions import (
    FIRST_UNSEEN,
    longest_answer,
    mark,
    module_quiz,
    taught_answer,
)
from spatio_research.study.rows import Row, compare, first_against_rest
from spatio_research.study.study import Study

_PROFILED, _ASKED, _DEPTHS = 8, 16, 6


@torch.no_grad()
def _profile(study: Study, number: int) -> dict[str, np.ndarray]:
    """Mean angles by layer. The first token, which every model treats apart, is left out."""
    asked, model = module_quiz(study.is_open, number), study.perceiver.model
    has_module = not study.is_open or study.perceiver.answer_module is not None
    probe = probe_of(study.perceiver, asked.image, has_module)
    ids, layers = probe.prompt(asked.questions[0].text), model.backbone.language_model.layers
    states = []
    with ExitStack() as hooks:
        # Before each layer and before the final norm, so that the SV module's additions count.
        for layer in (*layers, model.backbone.language_model.norm):
            hooks.enter_context(
                layer.register_forward_pre_hook(lambda _, given: states.append(given[0][0]))
            )
        side = hooks.enter_context(probe.attached(ids))
        model.backbone.language_model(inputs_embeds=model.backbone.embed(ids, probe.encoded.tokens))
    stream, is_image = (
        torch.stack(states)[:, 1:].float().cpu().numpy(),
        (ids[1:] == model.backbone.image_token_id).cpu().numpy(),
    )
    streams = {"image tokens": stream[:, is_image], "text tokens": stream[:, ~is_image]}
    if side:
        streams["SV module"] = torch.stack(side)[:, 0, 0].cpu().numpy()
    return {
        f"{name}, {what}": np.nanmean(angles(own), axis=1)
        for name, own in streams.items()
        for what, angles in (("step", step_angles), ("update", update_angles))
    }


def fit(study: Study) -> Fit:
    profiles = [_profile(study, number) for number in range(study.count(_PROFILED))]
    means = {name: np.mean([own[name] for own in profiles], axis=0) for name in profiles[0]}
    steps = means["image tokens, step"] + means["text tokens, step"]
    first = study.perceiver.model.config.layers_in_use
    if stored := study.perceiver.answer_module:
        first = max(first, stored.module.config.taps[-1] + 1)
    free = range(first, len(steps) - 1)
    return Fit(
        NAME, study.model, means, {"least_turning_first": sorted(free, key=steps.__getitem__)}
    )


@torch.no_grad()
def _record(
    study: Study,
    choices: Mapping[str, Sequence[int]],
    shallower: Sequence[Sequence[int]],
    number: int,
) -> Record:
    asked, model = module_quiz(study.is_open, FIRST_UNSEEN + number), study.perceiver.model
    questions = [question for question in asked.questions if question.topic != "colour"]
    probe, longest = probe_of(study.perceiver, asked.image), longest_answer(study.is_open)
    truths = [(one.text, probe.answer_ids(taught_answer(one))) for one in questions]
    probe.prepare([question.text for question in questions])

    def loss(skipped: Sequence[int]) -> float:
        with without_layers(model, skipped):
            replays = (probe.replay(*truth) for truth in truths)
            return -float(np.mean([float(replay.log_probabilities.mean()) for replay in replays]))

    results = {}
    for name, skipped in choices.items():
        started = time.process_time()
        mean_loss, milliseconds = (
            loss(skipped),
            1000 * (time.process_time() - started) / len(questions),
        )
        with without_layers(model, skipped):
            said = [probe.text(probe.sample(one.text, 1, longest, None)[0]) for one in questions]
        results[name] = [np.mean(list(map(mark, said, questions))), mean_loss, milliseconds]
    return {"results": results, "losses": [loss(skipped) for skipped in shallower]}


def evaluate(study: Study, skip: Annotated[int, Field(ge=1)] = SKIPPED) -> list[Row]:
    fitted = fit(study)
    order, layers = fitted.notes["least_turning_first"], len(fitted.arrays["text tokens, step"])
    free, skip = np.sort(order), min(skip, len(order))
    choices = {
        "ours": order[:skip],
        "no skipping": [],
        "evenly spaced": free[np.linspace(0, len(free) - 1, skip).astype(int)].tolist(),
        "at random": np.random.default_rng(0).permutation(free)[:skip].tolist(),
        "the last layers": list(range(layers - skip, layers)),
    }
    counts = np.unique(np.linspace(0, len(order) // 2, _DEPTHS).astype(int))
    run = partial(_record, study, choices, [order[:count] for count in counts])
    records = study.records(f"skipping-{skip}", study.count(_ASKED), run)
    rows = []
    for column, (name, unit, higher) in enumerate(
        [("answers", "%", True), ("answer loss", "nats", False), ("time a pass", "ms", False)]
    ):
        samples = {key: [record["results"][key][column] for record in records] for key in choices}
        rows += first_against_rest(f"{name}, skipping {skip}", samples, unit, higher)
    curves = {name: np.column_stack([range(len(own)), own]) for name, own in fitted.arrays.items()}
    plot(study.folder / "results" / f"{NAME}.png", curves, "layer", "mean angle, degrees")
    if len(counts) < 5:
        return rows
    depths, losses = (layers - counts)[:, None], np.array([record["losses"] for record in records])
    inverse = {"an ensemble's 1 / depth": np.tile(1 / depths.T, (len(losses), 1))}
    return rows + compare(
        "exponent of loss in depth",
        losses,
        inverse,
        "",
        False,
        lambda own: fit_law(depths, own.mean(0)).exponents[0],
    )
