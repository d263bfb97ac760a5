"""The speed of a full pass and of a stream's updates, beside the plain VLM's forward pass."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from spatio_perception import Perceiver, Perception
from spatio_perception.checkpoint import load_backbone
from spatio_perception.model.backbones.smolvlm import SmolVLM
from spatio_perception.model.speed import fast_products
from spatio_robot import CONTROL_PERIOD
from spatio_robot.utils.progress import track
from torch.utils.flop_counter import FlopCounterMode

from spatio_sim.benchmarks.statistics import bootstrap_interval
from spatio_sim.benchmarks.timing import speed_row, timed
from spatio_sim.rollout import roll_out
from spatio_sim.scene_sources import OracleSource, TimedSource
from spatio_sim.tasks.tasks import Episode, sample_episode
from spatio_sim.world.world import World

T = TypeVar("T")

_BASELINE = "the plain VLM's float32 forward pass"
_FRAMES, _FILMS, _SLIDES = 20, 3, 10
_UPDATES_PER_BASELINE = 10


class Stopwatch:
    """Times passes, and counts their arithmetic."""

    def __init__(self, perceiver: Perceiver) -> None:
        config, self._device = perceiver.model.config, perceiver.device
        self._plain = load_backbone(config.backbone, str(self._device), "float32")
        self._size, self._dtype = config.image_size, perceiver.model.backbone.model.dtype
        self.peak_gflops = 0.0

    def time(self, work: Callable[[], T]) -> tuple[T, float]:
        return timed(work, self._device)

    def baseline(self, image: np.ndarray, text: str) -> Callable[[], object]:
        """Unmodified transformers in float32. Its inputs are made ready beforehand, untimed."""
        plain = self._plain
        pixels = plain.pixels([image], self._size)
        ids = plain.prompt_ids(1, plain.tokens_across(self._size) ** 2, text)[None]
        tiled = isinstance(plain, SmolVLM)  # it takes a list of tiles for each prompt
        return torch.no_grad()(
            lambda: plain.model(input_ids=ids, pixel_values=pixels[None] if tiled else pixels)
        )

    def time_baseline(self, image: np.ndarray, text: str) -> float:
        """It also tries a large product, so that the machine's best rate is found over the whole run."""
        side = 4096 if self._device.type == "cuda" else 1024
        matrix = torch.randn(side, side, device=self._device).to(self._dtype)
        with fast_products():
            best = min(self.time(lambda: matrix @ matrix)[1] for _ in range(3))
        self.peak_gflops = max(self.peak_gflops, 2 * side**3 / best / 1e6)
        return self.time(self.baseline(image, text))[1]


def gflop(work: Callable[[], object]) -> float:
    """Return the billions of operations in the work's matrix products and convolutions."""

    def packed(rows: Sequence[int], *_: object, out_shape: Sequence[int]) -> int:
        return 2 * rows[-1] * math.prod(out_shape)

    with FlopCounterMode(
        display=False, custom_mapping={torch.ops.mkldnn._linear_pointwise: packed}
    ) as counter:
        work()
    return counter.get_total_flops() / 1e9


def _error(seen: Perception, truth: np.ndarray) -> float:
    """Millimetres from the instruction's object to where it really is. Infinite if it is not found."""
    intent = seen.scene.intent
    found = seen.scene.best(intent.object) if intent and intent.object else None
    return 1000 * float(np.linalg.norm(found.position - truth)) if found else np.inf


def _errors(values: Sequence[float]) -> dict[str, Any]:
    found = [value for value in values if np.isfinite(value)]
    return {
        "frames": len(values),
        "found": len(found),
        "median_mm": float(np.median(found)) if found else None,
        "interval": bootstrap_interval(found, np.median) if found else None,
    }


def frame_row(perceiver: Perceiver, watch: Stopwatch, frames: int = _FRAMES) -> dict[str, Any]:
    """Each picture and each sentence is new, so nothing is reused."""
    ours, baseline, errors = [], [], []
    for seed in track(range(frames + 1), "Full passes"):
        episode = sample_episode("place", np.random.default_rng(seed))
        with closing(World(episode.layout)) as world:
            image, truth = world.photograph(), world.item_positions()[0].copy()
        look = _looking(perceiver, image, episode)
        if seed == 0:  # it warms both up
            work, _ = gflop(look), watch.time_baseline(image, episode.instruction)
            continue
        seen, milliseconds = watch.time(look)
        ours.append(milliseconds)
        baseline.append(watch.time_baseline(image, episode.instruction))
        errors.append(_error(seen, truth))
    peak = watch.peak_gflops
    return {
        **speed_row("frame", ours, baseline, "ms", _BASELINE),
        "position_error": _errors(errors),
        "matmul_gflops": peak,
        "matmul_share": 1000 * work / np.mean(ours) / peak,
    }


def _looking(perceiver: Perceiver, image: np.ndarray, episode: Episode) -> Callable[[], Perception]:
    return lambda: perceiver.perceive(image, episode.layout.camera, instruction=episode.instruction)


class _Update(NamedTuple):
    tick: int  # of the frame
    image: np.ndarray
    seen: Perception
    milliseconds: float


def _updates(eyes: Perceiver, film: _Film, watch: Stopwatch, until: int) -> Iterator[_Update]:
    """Each takes the frame that is newest when the last one ends. The first is of a still arm."""
    tick = 0
    while tick < until:
        image = film.picture(tick)
        seen, milliseconds = watch.time(_looking(eyes, image, film.episode))
        yield _Update(tick, image, seen, milliseconds)
        tick += _ticks(milliseconds) if tick else 1


def stream_row(
    perceiver: Perceiver, watch: Stopwatch, films: int = _FILMS, slides: int = _SLIDES
) -> dict[str, Any]:
    """On films of the oracle at the moving task.

    Only a film's first pass is left out. Any later full pass counts as an update.
    """
    ours: list[float] = []
    baseline, shares, work = [], [], []
    for seed in track(range(films), "Films"):
        with closing(_Film(seed)) as film:
            images = []
            for tick, image, seen, took in _updates(perceiver.stream(), film, watch, film.length):
                images.append(image)
                if tick:
                    if len(ours) % _UPDATES_PER_BASELINE == 0:
                        baseline.append(watch.time_baseline(image, film.episode.instruction))
                    ours.append(took)
                    shares.append(seen.encoded)
        if seed == 0:  # counting is slow, so one film is gone through again for it
            stream = perceiver.stream()
            work = [gflop(_looking(stream, image, film.episode)) for image in images][1:]
    return {
        **speed_row("stream", ours, baseline, "ms", _BASELINE),
        "updates": len(ours),
        "full_passes": sum(share == 1 for share in shares),
        "encoded_share": float(np.mean(shares)),
        "slowest_in_twenty": float(np.quantile(ours, 0.95)),
        **_errors_while_sliding(perceiver, watch, slides),
        "matmul_gflops": watch.peak_gflops,
        "matmul_share": 1000 * sum(work) / sum(ours[: len(work)]) / watch.peak_gflops,
    }


def _errors_while_sliding(perceiver: Perceiver, watch: Stopwatch, slides: int) -> dict[str, Any]:
    """In each frame that was read, and at each instant of the newest scene that had then arrived."""
    ways = {"stream": perceiver.stream, "full passes": lambda: perceiver}
    in_frame: dict[str, list[float]] = {name: [] for name in ways}
    with_delay: dict[str, list[float]] = {name: [] for name in ways}
    for seed in track(range(slides), "Slides"):
        with closing(_Film(seed)) as film:
            for name, eyes in ways.items():
                updates = list(_updates(eyes(), film, watch, max(film.sliding, default=0) + 1))
                in_frame[name] += [
                    _error(one.seen, film.places[one.tick])
                    for one in updates
                    if one.tick in film.sliding
                ]
                for tick in film.sliding:
                    arrived = [
                        one for one in updates if one.tick + _ticks(one.milliseconds) <= tick
                    ]
                    newest = max([updates[0], *arrived], key=lambda one: one.tick)
                    with_delay[name].append(_error(newest.seen, film.places[tick]))
    return {
        "error_in_frame": {name: _errors(own) for name, own in in_frame.items()},
        "error_with_delay": {name: _errors(own) for name, own in with_delay.items()},
    }


def _ticks(milliseconds: float) -> int:
    return int(np.ceil(milliseconds / 1000 / CONTROL_PERIOD))


class _Film:
    """An episode at the control rate, for as long as the arm is at work."""

    def __init__(self, seed: int) -> None:
        self.episode = episode = sample_episode("moving", np.random.default_rng(seed))
        assert episode.task is not None
        self._world = world = World(episode.layout)
        self.places = [world.item_positions()[0].copy()]
        self.sliding: list[int] = []  # the ticks at which the hand is moving the object

        def note() -> None:
            if world.data.xfrc_applied.any():
                self.sliding.append(len(self.places))
            self.places.append(world.item_positions()[0].copy())

        eyes = TimedSource(OracleSource(world, episode.task), world)
        self._snapshots = roll_out(world, eyes, episode.instruction, note).snapshots
        self.length = sum(one.activity != "finished" for one in self._snapshots)

    def picture(self, tick: int) -> np.ndarray:
        self._snapshots[tick].restore(self._world)
        return self._world.photograph()

    def close(self) -> None:
        self._world.close()
