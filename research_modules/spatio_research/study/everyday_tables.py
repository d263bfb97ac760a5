"""Records of tables of everyday objects, each of which is asked for by name and then grasped."""

from __future__ import annotations

import itertools
from contextlib import closing

import numpy as np
from spatio_perception import Perceiver, Scene
from spatio_perception.scene.serialization import scene_to_json
from spatio_policies.executor.mover import ATTEMPTS
from spatio_policies.grasping.presets import PRESETS, STANDARD
from spatio_policies.grounding.goals import Goal
from spatio_policies.skills.base import cannot_grasp
from spatio_robot import SO101
from spatio_sim.benchmarks.records import Record
from spatio_sim.datasets.training_data import stream
from spatio_sim.tasks.everyday import can_take, has_its_own_name, shuffled_items
from spatio_sim.tasks.tasks import Episode, sample_episode
from spatio_sim.world.objects.library import Library
from spatio_sim.world.world import World

from spatio_research.common.everyday_situations import unlikeness
from spatio_research.study.attempts import has_worked, try_grasp
from spatio_research.study.tables import items_of

_STREAM = 17
_HARD_SHARE = 0.75
_ABSENT = 3  # names that are asked for, of things that are not there


def everyday_episode(library: Library | None, number: int) -> Episode:
    """Return an episode of ``everyday``, from a random stream that no benchmark uses."""
    rng = stream(0, _STREAM, number)
    table = "hard" if rng.random() < _HARD_SHARE else "random"
    return sample_episode("everyday", rng, "training", table=table, library=library)


def record_everyday_table(perceiver: Perceiver, library: Library | None, number: int) -> Record:
    episode = everyday_episode(library, number)
    layout, there = episode.layout, list(episode.layout.items)
    others = shuffled_items(np.random.default_rng(number), library)
    absent = itertools.islice((one for one in others if has_its_own_name(one, there)), _ABSENT)
    names: dict[str, int | None] = {f"the {item.name}": None for item in absent}
    names |= {f"the {item.name}": index for index, item in enumerate(there)}
    with closing(World(layout)) as world:
        seen = perceiver.perceive(
            world.photograph(), layout.camera, find=list(names), instruction=episode.instruction
        )
        scene, items = seen.scene, items_of(seen.scene, layout)
        attempts = [
            attempt
            for name, item in names.items()
            if item is not None and there[item].asset and can_take(SO101, there[item])
            for attempt in _attempts(world, scene, items, name, item)
        ]
    return {
        "hardships": layout.hardships,
        "scene": scene_to_json(scene),
        "items": items,
        "attempts": attempts,
        "names": names,
        "unlikeness": unlikeness(seen.instances).round(4).tolist(),
    }


def _attempts(
    world: World, scene: Scene, items: list[int | None], name: str, meant: int
) -> list[Record]:
    """Grasp what the name finds, if the skills would. After a failure, try every other way too."""
    thing = scene.best(name)
    if thing is None or name in scene.ambiguous:
        return []
    if cannot_grasp(Goal(thing, None), scene, SO101.gripper.max_width):
        return []
    row = next(row for row, one in enumerate(scene.objects) if one.is_same(thing))
    ways = [(STANDARD, skip) for skip in range(ATTEMPTS)]
    ways += [(preset, 0) for preset in PRESETS.values() if preset != STANDARD]
    attempts = []
    for preset, skip in ways:
        failures = try_grasp(world, scene, thing, items[row], preset, skip)
        attempts.append(
            {
                "object": row,
                "name": name,
                "preset": preset.name,
                "skip": skip,
                "failures": failures and [*failures, items[row] != meant],
            }
        )
        if len(attempts) == 1 and (not failures or has_worked(failures) or items[row] != meant):
            break
    return attempts
