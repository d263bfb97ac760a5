"""Records of tables of small solids, for a closed-vocabulary model."""

from __future__ import annotations

from contextlib import closing

import numpy as np
from spatio_perception import Perceiver
from spatio_perception.scene.features import cells_at
from spatio_perception.scene.serialization import array_to_json, scene_to_json
from spatio_policies.grasping.presets import PRESETS, STANDARD, GraspPreset
from spatio_sim.benchmarks.records import Record
from spatio_sim.datasets.training_data import stream
from spatio_sim.tasks.tasks import ACTIONS, sample_episode
from spatio_sim.world.layout import Layout
from spatio_sim.world.world import World

from spatio_research.study.attempts import has_worked, try_grasp
from spatio_research.study.tables import ALL_PRESETS_EVERY, items_of

_STREAM = 7
_HARD_SHARE = 0.75
_OBJECTS_TRIED = 2


def small_layout(number: int) -> Layout:
    """Return a table of the tasks' own sort, from a random stream that no benchmark uses."""
    rng = stream(0, _STREAM, number)
    table = "hard" if rng.random() < _HARD_SHARE else "random"
    return sample_episode(ACTIONS[number % len(ACTIONS)], rng, "training", table=table).layout


def record_small_table(perceiver: Perceiver, number: int) -> Record:
    layout = small_layout(number)
    with closing(World(layout)) as world:
        seen = perceiver.perceive(world.photograph(), layout.camera, features=["vlm"])
        scene, items = seen.scene, items_of(seen.scene, layout)
        small = [row for row, thing in enumerate(scene.objects) if not thing.hollow]
        small.sort(key=lambda row: items[row] != 0)

        def attempt(row: int, preset: GraspPreset) -> Record:
            thing, item = scene.objects[row], items[row]
            failures = try_grasp(world, scene, thing, item, preset)
            is_wrong = item is None or layout.items[item].name != thing.label
            return {
                "object": row,
                "preset": preset.name,
                "failures": failures and [*failures, is_wrong],
            }

        attempts = [attempt(row, STANDARD) for row in small[:_OBJECTS_TRIED]]
        failed = attempts and attempts[0]["failures"] and not has_worked(attempts[0]["failures"])
        if failed or (small and number % ALL_PRESETS_EVERY == 0):
            attempts += [
                attempt(small[0], other) for other in PRESETS.values() if other != STANDARD
            ]
    centres = np.reshape([found.centre for found in seen.instances], (-1, 2))
    return {
        "hardships": layout.hardships,
        "scene": {**scene_to_json(scene), "features": {}},
        "items": items,
        "attempts": attempts,
        "kind": [found.kind.tolist() for found in seen.instances],
        "colour": [found.colour.tolist() for found in seen.instances],
        "close_up": array_to_json(
            np.array([found.features for found in seen.instances], np.float16)
        ),
        "patch": array_to_json(cells_at(scene.features["vlm"], centres)),
    }
