"""Hypotheses for routes and for answers, beside one larger adapter and independent ones.

The demonstrations are scripted: random detours, of which those that keep clear are kept. They fall
into two modes, tucking the arm in and lifting over, and their mean often does neither.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from spatio_perception.model.low_rank import LowRank
from spatio_policies.motion.path_problem import MARGIN, STATIONS, PathProblem
from spatio_sim.benchmarks.records import Record
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from spatio_research.common.probing import Probe
from spatio_research.fits import Fit, weights_of
from spatio_research.methods.lora_mcl import plugin
from spatio_research.methods.lora_mcl.algorithm import relaxed_weights, train_hypotheses
from spatio_research.methods.lora_mcl.plugin import HYPOTHESES, RANK, RouteHead
from spatio_research.study.arcs import Arcs
from spatio_research.study.clearance import clearance_rows
from spatio_research.study.courses import Trial
from spatio_research.study.questions import FIRST_UNSEEN, LONGEST_ANSWER, mark, quiz
from spatio_research.study.rows import Row, first_against_rest
from spatio_research.study.study import Study

_DETOURS, _ROUTE_STEPS = 60, 1200
_TAUGHT_TABLES, _ASKED_TABLES, _ANSWER_STEPS, _BATCH = 40, 14, 100, 8
Weigh = Callable[[Tensor, int], Tensor]


def _demonstrate(trial: Trial) -> Record:
    course, rng, routes = trial.course, np.random.default_rng(trial.number), []
    low, high = np.array([course.radii[[0, -1]], course.heights[[0, -1]]]).T
    for _ in range(_DETOURS):
        route = np.tile(low + (high - low) * rng.beta(0.5, 0.5, 2), (STATIONS, 1))
        route = (route + rng.normal(0, 0.003, route.shape)).clip(low, high)
        if course.clearance(course.waypoints(route)) >= 2 * MARGIN:
            routes.append(route.tolist())
    return {"routes": routes}


def _demonstrations(study: Study, split: str) -> list[tuple[Trial, np.ndarray]]:
    trials = study.trials(split)
    store = study.test_records if split == "test" else study.records
    records = store(f"detours-{split}", len(trials), lambda n: _demonstrate(trials[n]))
    pairs = zip(trials, records, strict=True)
    return [(trial, np.array(record["routes"])) for trial, record in pairs if record["routes"]]


def _mode(course: PathProblem, route: np.ndarray) -> bool:
    """Whether it lifts more than it tucks in."""
    radius, height = route.mean(0)
    tucked = np.interp(radius, course.radii[[0, -2]], [1, 0])
    return bool(np.interp(height, course.heights[[0, -1]], [0, 1]) > tucked)


class _RouteLessons:
    def __init__(self, study: Study) -> None:
        rows = [
            (features, plugin.to_target(route))
            for trial, routes in _demonstrations(study, "training")
            for features in [plugin.course_features(trial.course)]
            for route in routes
        ]
        self.inputs, self.targets = (
            torch.tensor(np.array(c)).float() for c in zip(*rows, strict=True)
        )
        self._steps = study.count(_ROUTE_STEPS, 200)
        torch.manual_seed(0)
        mean = RouteHead(1)
        train_hypotheses(
            mean.base.parameters(), partial(self._losses, mean), self._steps // 6, 3e-3
        )
        self._base = mean.base.state_dict()

    def _losses(self, head: RouteHead) -> Tensor:
        batch = torch.randint(len(self.inputs), [64])
        noisy = self.inputs[batch] + 0.1 * torch.randn_like(self.inputs[batch])
        return (head(noisy) - self.targets[batch]).square().mean(-1)

    def train(self, head: RouteHead, weigh: Weigh) -> RouteHead:
        head.base.load_state_dict(self._base)
        losses = partial(self._losses, head)
        train_hypotheses(head.adapters.parameters(), losses, self._steps, 1e-2, weigh)
        return head.requires_grad_(False)


def _winners(losses: Tensor, _: int) -> Tensor:
    return relaxed_weights(losses, 0.01)


def _everyone(losses: Tensor, _: int) -> Tensor:
    return torch.ones_like(losses)


def _train_answers(study: Study) -> tuple[LowRank, Tensor]:
    """The layers before the adapted ones run once for each example."""
    model, examples = study.perceiver.model, []
    backbone, first = (
        model.backbone,
        len(model.backbone.language_model.layers) - plugin.ADAPTED_LAYERS,
    )
    for number in range(study.count(_TAUGHT_TABLES)):
        image, questions = quiz(number)
        probe = Probe(model, image)
        probe.prepare([question.text for question in questions])
        for question in questions:
            with torch.no_grad():
                replay = probe.replay(
                    question.text, probe.answer_ids(question.answer), first - 1, 0
                )
            examples.append((replay.states, replay.targets, probe.subject(question.text)))
    torch.manual_seed(0)
    adapters, voice = (
        plugin.language_adapters(backbone),
        copy.deepcopy(model.voice).requires_grad_(False),
    )

    def losses_of() -> Tensor:
        states, targets, subjects = zip(
            *(examples[row] for row in torch.randint(len(examples), [_BATCH])), strict=True
        )
        copies = pad_sequence(list(states), batch_first=True).repeat(HYPOTHESES, 1, 1)
        with adapters.attached():
            hidden = backbone.run_layers(copies, first, first + plugin.ADAPTED_LAYERS)
        hidden = backbone.language_model.norm(hidden).unflatten(0, (HYPOTHESES, -1))
        lengths = [len(own) for own in targets]
        ends = [
            hidden[:, row, len(states[row]) - size : len(states[row])]
            for row, size in enumerate(lengths)
        ]
        said = torch.cat(
            [own.expand(size, -1) for own, size in zip(subjects, lengths, strict=True)]
        )
        logits = backbone.model.lm_head(voice(torch.cat(ends, 1), said)).float()
        wanted = torch.cat(targets).expand(HYPOTHESES, -1)
        each = functional.cross_entropy(logits.mT, wanted, reduction="none").split(lengths, 1)
        return torch.stack([own.mean(1) for own in each], 1)

    steps = study.count(_ANSWER_STEPS, 4)
    return adapters, train_hypotheses(adapters.parameters(), losses_of, steps, 5e-3)


def _answer_hypotheses(study: Study) -> Fit:
    """Kept in the study, so that the very ones that are fitted are measured."""
    path = study.folder / f"answer-hypotheses-{study.scale:g}{Fit.suffix}"
    if not path.exists():
        adapters, wins = _train_answers(study)
        arrays = {**weights_of(adapters.half(), "answers"), "answer_wins": wins.cpu().numpy()}
        Fit(plugin.NAME, study.model, arrays).save(path)
    return Fit.load(plugin.NAME, path)


def fit(study: Study) -> Fit:
    routes = weights_of(_RouteLessons(study).train(RouteHead(), _winners), "routes")
    if study.is_open:
        return Fit(plugin.NAME, study.model, routes, {"open": True})
    return Fit(plugin.NAME, study.model, {**routes, **_answer_hypotheses(study).arrays})


def _route_rows(study: Study) -> list[Row]:
    lessons, rng = _RouteLessons(study), np.random.default_rng(0)
    ours, apart = lessons.train(RouteHead(), _winners), lessons.train(RouteHead(), _everyone)
    single = lessons.train(RouteHead(1, HYPOTHESES * RANK), _everyone)
    fitted = Fit(plugin.NAME, study.model, weights_of(ours, "routes"))
    errors = (single(lessons.inputs)[0] - lessons.targets).numpy()

    def sampled(course: PathProblem) -> list[np.ndarray]:
        mean = plugin.to_target(single.routes(course)[0])
        drawn = rng.multivariate_normal(mean, np.cov(errors.T), HYPOTHESES)
        return [plugin.to_route(torch.tensor(row)) for row in drawn]

    proposers = {
        "ours": ours.routes,
        "one adapter, sampled": sampled,
        "independent adapters": apart.routes,
    }
    results: dict[str, list[list[float]]] = {name: [] for name in proposers}
    plain = []
    for trial, shown in _demonstrations(study, "test"):
        course = trial.course
        plain.append(trial.succeeds(course.first_clear(Arcs().propose(course))))
        for name, propose in proposers.items():
            routes = plugin.roomiest_first(course, propose(course))
            valid = [route for route in routes if course.admits(course.waypoints(route))]
            modes = {_mode(course, route) for route in shown}
            error = np.linalg.norm(shown[:, None] - np.array(routes), axis=-1).mean(-1).min(1)
            results[name].append(
                [
                    trial.succeeds(course.first_clear(valid)),
                    len(valid) / len(routes),
                    len(modes & {_mode(course, route) for route in valid}) / len(modes),
                    1000 * error.mean(),
                ]
            )
    success, validity, coverage, errors_mm = (
        {name: np.reshape(rows, (-1, 4))[:, column] for name, rows in results.items()}
        for column in range(4)
    )
    return [
        *clearance_rows(study.trials("test"), plugin.RouteHypotheses(fitted)),
        *first_against_rest(
            "carried without a touch, by proposer", {**success, "arcs": plain}, "%", True
        ),
        *first_against_rest("valid proposals", validity, "%", True),
        *first_against_rest("modes covered", coverage, "%", True),
        *first_against_rest(f"best-of-{HYPOTHESES} error", errors_mm, "mm", False),
    ]


def _answer_rows(study: Study) -> list[Row]:
    adapters, marks, tables = plugin.language_adapters(study.perceiver.model.backbone), [], []
    _answer_hypotheses(study).restore(adapters, "answers")
    for number in range(FIRST_UNSEEN, FIRST_UNSEEN + study.count(_ASKED_TABLES)):
        image, questions = quiz(number)
        probe, chance = Probe(study.perceiver.model, image), torch.Generator().manual_seed(number)
        probe.prepare([question.text for question in questions])
        for question in (question for question in questions if question.topic != "colour"):
            draw = partial(probe.sample, question.text)
            ways = (
                plugin.decode_each(probe, adapters, question.text, LONGEST_ANSWER),
                map(probe.text, draw(HYPOTHESES, LONGEST_ANSWER, chance)),
                map(probe.text, draw(1, LONGEST_ANSWER, None)),
            )
            marks.append([max(mark(text, question) for text in texts) for texts in ways])
            tables.append(number)
    named = dict(
        zip(("ours", "as many samples", "the one greedy answer"), np.transpose(marks), strict=True)
    )
    return first_against_rest(f"best of {HYPOTHESES} answers", named, "%", True, groups=tables)


def evaluate(study: Study) -> list[Row]:
    return _route_rows(study) + ([] if study.is_open else _answer_rows(study))
