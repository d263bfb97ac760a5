"""The speed of a full pass and of a stream's updates, beside the plain VLM's forward pass."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, TypeVar

import numpy as np
import torch
from spatio_perception import Perceiver, Perception
from spatio_perception.model.checkpoint import load_backbone
from spatio_perception.model.smolvlm import SmolVLM
from spatio_perception.model.speed import fast_products
from spatio_robot import CONTROL_PERIOD
from spatio_robot.progress import track
from torch.utils.flop_counter import FlopCounterMode

from spatio_sim.bench.statistics import bootstrap_interval
from spatio_sim.bench.timing import speed_row
from spatio_sim.eyes import OracleEyes, TimedEyes
from spatio_sim.rollout import Snapshot, roll_out
from spatio_sim.tasks import Episode, sample_episode
from spatio_sim.world import World

T = TypeVar("T")

_BASELINE = "the plain VLM's forward pass"
_FRAMES, _FILMS = 20, 4
_UPDATES_PER_BASELINE = 10
_SLIDING = 0.02  # m/s


class Stopwatch:
    """Times passes, and counts their arithmetic."""

    def __init__(self, perceiver: Perceiver) -> None:
        config, self._device = perceiver.model.config, perceiver.device
        self._plain = load_backbone(config.backbone, str(self._device), "float32")
        self._size, self._dtype = config.image_size, perceiver.model.backbone.model.dtype

    def time(self, work: Callable[[], T]) -> tuple[T, float]:
        """Its result, and its milliseconds."""
        started = time.perf_counter()
        result = work()
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)
        return result, 1000 * (time.perf_counter() - started)

    def baseline(self, image: np.ndarray, text: str) -> Callable[[], object]:
        """Unmodified transformers in float32. Its inputs are made ready beforehand, untimed."""
        plain = self._plain
        pixels = plain.pixels([image], self._size)
        ids = plain.prompt_ids(1, plain.tokens_across(self._size) ** 2, text)[None]
        tiled = isinstance(plain, SmolVLM)  # it takes a list of tiles for each prompt
        return torch.no_grad()(
            lambda: plain.model(input_ids=ids, pixel_values=pixels[None] if tiled else pixels)
        )

    def peak_gflops(self) -> float:
        """The best rate of a large matrix product, in the model's precision."""
        side = 4096 if self._device.type == "cuda" else 1024
        matrix = torch.randn(side, side, device=self._device).to(self._dtype)
        with fast_products():
            times = [self.time(lambda: matrix @ matrix)[1] for _ in range(10)]
        return 2 * side**3 / min(times) / 1e6


def gflop(work: Callable[[], object]) -> float:
    """In its matrix products and convolutions."""
    with FlopCounterMode(display=False) as counter:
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
        plain = watch.baseline(image, episode.instruction)
        if seed == 0:  # it warms both up
            work = gflop(look), gflop(plain)
            continue
        seen, milliseconds = watch.time(look)
        ours.append(milliseconds)
        baseline.append(watch.time(plain)[1])
        errors.append(_error(seen, truth))
    peak = watch.peak_gflops()
    return {
        **speed_row("frame", ours, baseline, "ms", _BASELINE),
        "position_error": _errors(errors),
        "matmul_gflops": peak,
        "matmul_share": 1000 * work[0] / np.mean(ours) / peak,
        "baseline_matmul_share": 1000 * work[1] / np.mean(baseline) / peak,
    }


def _looking(perceiver: Perceiver, image: np.ndarray, episode: Episode) -> Callable[[], Perception]:
    return lambda: perceiver.perceive(image, episode.layout.camera, instruction=episode.instruction)


def stream_row(perceiver: Perceiver, watch: Stopwatch, films: int = _FILMS) -> dict[str, Any]:
    """On films of the oracle at the moving task. Each update takes the frame that is then newest.

    Only a film's first pass is left out. Any later full pass counts as an update.
    """
    ours, baseline, shares, work = [], [], [], []
    sliding: dict[str, list[float]] = {"stream": [], "full passes": []}
    late: dict[str, list[float]] = {"stream": [], "full passes": []}
    for seed in track(range(films), "Films"):
        episode = sample_episode("moving", np.random.default_rng(seed))
        with closing(_Film(episode)) as film:
            stream, frames = perceiver.stream(), []
            _looking(stream, film.picture(0), episode)()
            tick = 1
            while tick < len(film.places):
                image = film.picture(tick)
                seen, milliseconds = watch.time(_looking(stream, image, episode))
                if len(ours) % _UPDATES_PER_BASELINE == 0:
                    baseline.append(watch.time(watch.baseline(image, episode.instruction))[1])
                ours.append(milliseconds)
                shares.append(seen.encoded)
                frames.append(image)
                if film.is_sliding(tick):
                    whole = watch.time(_looking(perceiver, image, episode))
                    for name, (own, took) in zip(late, [(seen, milliseconds), whole], strict=True):
                        sliding[name].append(_error(own, film.places[tick]))
                        arrival = min(tick + _ticks(took), len(film.places) - 1)
                        late[name].append(_error(own, film.places[arrival]))
                tick += _ticks(milliseconds)
            if seed == 0:  # counting is slow, so one film is gone through again for it
                work = list(_work_of(perceiver.stream(), [film.picture(0), *frames], episode))[1:]
    peak = watch.peak_gflops()
    return {
        **speed_row("stream", ours, baseline, "ms", _BASELINE),
        "updates": len(ours),
        "full_passes": sum(share == 1 for share in shares),
        "encoded_share": float(np.mean(shares)),
        "slowest_in_twenty": float(np.quantile(ours, 0.95)),
        "error_while_sliding": {name: _errors(own) for name, own in sliding.items()},
        "error_on_arrival": {name: _errors(own) for name, own in late.items()},
        "matmul_gflops": peak,
        "matmul_share": 1000 * sum(work) / sum(ours[: len(work)]) / peak,
    }


def _work_of(stream: Perceiver, images: Sequence[np.ndarray], episode: Episode) -> Iterator[float]:
    return (gflop(_looking(stream, image, episode)) for image in images)


def _ticks(milliseconds: float) -> int:
    return int(np.ceil(milliseconds / 1000 / CONTROL_PERIOD))


class _Film:
    """An episode at the control rate, for as long as the arm is at work."""

    def __init__(self, episode: Episode) -> None:
        assert episode.task is not None
        self._world = world = World(episode.layout)
        self.places, speeds = [world.item_positions()[0].copy()], [0.0]

        def note() -> None:
            self.places.append(world.item_positions()[0].copy())
            speeds.append(0.0 if "arm" in world.contacts_of(0) else world.speed_of(0))

        eyes = TimedEyes(OracleEyes(world, episode.task), world)
        snapshots = roll_out(world, eyes, episode.instruction, note).snapshots
        self._snapshots: list[Snapshot] = [one for one in snapshots if one.activity != "finished"]
        del self.places[len(self._snapshots) :]
        self._speeds = speeds

    def is_sliding(self, tick: int) -> bool:
        """Whether the hand is moving the object, before the gripper has it."""
        return self._speeds[tick] > _SLIDING and self._snapshots[tick].activity.startswith(
            ("reaching", "looking", "waiting")
        )

    def picture(self, tick: int) -> np.ndarray:
        self._snapshots[tick].restore(self._world)
        return self._world.photograph()

    def close(self) -> None:
        self._world.close()
