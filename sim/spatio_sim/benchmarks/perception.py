"""The perception benchmark, on the first picture of the tasks' own episodes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from spatio_perception import Perceiver, Perception
from spatio_perception.language.grammar import pick
from spatio_perception.language.words import HELD_OUT_NOUNS
from spatio_robot.utils.ranks import ALONE, Ranks

from spatio_sim.benchmarks import records
from spatio_sim.benchmarks.statistics import bootstrap_interval, wilson_interval
from spatio_sim.rollout import nearest_item
from spatio_sim.tasks.phrasings import check_phrasing
from spatio_sim.tasks.tasks import ACTIONS, Episode, sample_episode
from spatio_sim.world.catalogue import CONTAINERS, SHAPE_COLOURS, SHAPES, Item
from spatio_sim.world.workshop import check_table
from spatio_sim.world.world import World

_BASELINE_SCENES = 60
_MAP_SIZE = (64, 64)

# A record's key, the row's name, its baseline, and its unit.
_ROWS = (
    ("right", "right object", "a random object", "%"),
    ("absent", "absent object reported absent", "a coin toss", "%"),
    ("near_miss", "absent: near miss", "a coin toss", "%"),
    ("unknown_noun", "absent: unknown noun", "a coin toss", "%"),
    ("familiar", "fresh frame counted familiar", "a coin toss", "%"),
    ("position", "aligned position error, median", "the mean position", "mm"),
    ("raw_depth", "depth AbsRel before alignment", "the mean map", "AbsRel"),
    ("aligned_depth", "depth AbsRel after alignment", "the calibrated table plane", "AbsRel"),
    ("uncalibrated_depth", "depth AbsRel with no calibration", "the mean map", "AbsRel"),
)


def bench_perception(
    perceiver: Perceiver,
    seeds: range,
    out: Path | None = None,
    phrasing: str = "held-out",
    table: str = "random",
    ranks: Ranks = ALONE,
    batch: int = records.BATCH,
) -> dict[str, Any]:
    check_table(table)
    check_phrasing(phrasing)
    settings = {
        "job": "bench perception",
        "phrasing": phrasing,
        "table": table,
        "model": perceiver.identity,
    }
    folder = out or records.default_folder("bench-perception", settings)
    with ranks.job_folder(folder, settings):
        scenes = records.collect_batches(
            folder / "scenes.jsonl",
            seeds,
            lambda some: _score_scenes(perceiver, some, phrasing, table),
            batch,
            "Scenes",
            ranks,
        )
        rows = [_row(scenes, *row) for row in _ROWS]
        return records.write_summary(folder, {"rows": rows, "scenes": len(scenes)}, settings, seeds)


@functools.cache
def _averages(table: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the baselines' geometric mean depth map and mean object position.

    They come from scenes that are never scored.
    """
    maps, positions = [], []
    for index in range(_BASELINE_SCENES):
        layout = sample_episode(
            ACTIONS[index % len(ACTIONS)], np.random.default_rng([index, 2]), table=table
        ).layout
        with closing(World(layout)) as world:
            maps.append(
                cv2.resize(np.log(world.render()[1]), _MAP_SIZE, interpolation=cv2.INTER_AREA)
            )
        positions += [item.position for item in layout.items]
    return np.exp(np.mean(maps, axis=0)), np.mean(positions, axis=0)


def _absent_phrases(rng: np.random.Generator, items: Sequence[Item]) -> tuple[str, str]:
    """Return two phrases for absent objects: a near miss, and an unknown noun.

    The near miss has the colour or the shape of something on the table.
    """
    present = {(item.colour, item.kind) for item in items}
    shapes = [item for item in items if item.kind not in CONTAINERS]
    other_shape = [(item.colour, kind) for item in shapes for kind in SHAPES]
    other_colour = [(colour, item.kind) for item in shapes for colour in SHAPE_COLOURS]
    groups = [
        [pair for pair in group if pair not in present] for group in (other_shape, other_colour)
    ]
    colour, kind = pick(rng, pick(rng, [group for group in groups if group]))
    noun = pick(rng, HELD_OUT_NOUNS)
    return (
        f"the {colour} {kind}",
        f"the {pick(rng, items).colour} {noun}" if rng.random() < 0.5 else f"the {noun}",
    )


class _Shot(NamedTuple):
    seed: int
    rng: np.random.Generator
    episode: Episode
    world: World
    image: np.ndarray
    depth: np.ndarray


def _score_scenes(
    perceiver: Perceiver, seeds: Sequence[int], phrasing: str, table: str
) -> list[records.Record]:
    shots = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        episode = sample_episode(ACTIONS[seed % len(ACTIONS)], rng, phrasing, table=table)
        with closing(World(episode.layout)) as world:
            rgb, depth = world.render()
        shots.append(_Shot(seed, rng, episode, world, world.expose(rgb), depth))
    ready = perceiver.read_ahead([shot.image for shot in shots], stream=False)
    return [_score_scene(own, shot, table) for own, shot in zip(ready, shots, strict=True)]


def _score_scene(perceiver: Perceiver, shot: _Shot, table: str) -> records.Record:
    """Return one scene's record, in which each measure is a list of [ours, baseline] pairs."""
    seed, rng, episode, world, image, depth = shot
    absent = _absent_phrases(rng, episode.layout.items)
    seen = perceiver.perceive(
        image, episode.layout.camera, find=absent, instruction=episode.instruction
    )
    grounding = _score_grounding(episode, world, seen, rng, _averages(table)[1])
    near_miss, unknown_noun = (
        [not seen.scene.matches[phrase], rng.random() < 0.5] for phrase in absent
    )

    def abs_rel(estimate: np.ndarray) -> float:
        return float(np.abs(cv2.resize(estimate, depth.shape[::-1]) / depth - 1).mean())

    camera, mean_map = episode.layout.camera, abs_rel(_averages(table)[0])
    plane = camera.pose.translation[2] / (-camera.ray_grid() @ camera.pose.rotation[2]).clip(
        min=0.2
    )
    return {
        "instruction": episode.instruction,
        "absent_phrases": absent,
        **grounding,
        "absent": [near_miss, unknown_noun],
        "familiar": [[seen.scene.familiar, rng.random() < 0.5]],
        "near_miss": [near_miss],
        "unknown_noun": [unknown_noun],
        "raw_depth": [[abs_rel(seen.raw_depth), mean_map]],
        "aligned_depth": [[abs_rel(seen.depth), abs_rel(plane)]],
        # This takes a second pass, so every fourth scene has to do.
        "uncalibrated_depth": [[abs_rel(perceiver.perceive(image).depth), mean_map]]
        if seed % 4 == 0
        else [],
    }


def _score_grounding(
    episode: Episode,
    world: World,
    seen: Perception,
    rng: np.random.Generator,
    mean_position: np.ndarray,
) -> records.Record:
    task, intent, items = episode.task, seen.scene.intent, episode.layout.items
    assert task is not None and intent is not None
    right, position = [], []
    for index, phrase in ((task.object, intent.object), (task.destination, intent.destination)):
        if index is None:
            continue
        found = seen.scene.best(phrase) if phrase else None
        truth = np.array(items[index].position)
        error = float(np.linalg.norm(found.position - truth)) if found else np.inf
        hit = (
            found is not None and nearest_item(world, found) == index and error < items[index].width
        )
        right.append([bool(hit), bool(rng.integers(len(items)) == index)])
        if found:
            position.append([1000 * error, 1000 * float(np.linalg.norm(mean_position - truth))])
    return {"right": right, "position": position}


def _row(
    scenes: Sequence[records.Record], key: str, name: str, baseline_name: str, unit: str
) -> dict[str, Any]:
    pairs = np.array([pair for scene in scenes for pair in scene[key]], dtype=float).reshape(-1, 2)
    row = {
        "name": name,
        "unit": unit,
        "higher_is_better": unit == "%",
        "baseline_name": baseline_name,
        "count": len(pairs),
    }
    if not len(pairs):
        return {**row, "ours": None, "baseline": None, "interval": None}
    statistic: Callable[..., np.ndarray] = np.median if unit == "mm" else np.mean
    scale = 100 if unit == "%" else 1
    ours, baseline = scale * statistic(pairs, axis=0)
    if unit == "%":
        interval = wilson_interval(int(pairs[:, 0].sum()), len(pairs))
    else:
        interval = bootstrap_interval(pairs[:, 0].tolist(), statistic)
    return {
        **row,
        "ours": float(ours),
        "baseline": float(baseline),
        "interval": [scale * end for end in interval],
    }
