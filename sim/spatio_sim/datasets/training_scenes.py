"""Scenes to train on: harder than the tasks, with every stage of a pick and place in them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation
from spatio_robot import SO101, Kinematics, Pose

from spatio_sim.world.catalogue import CONTAINERS, SHAPES, Item, sample_item
from spatio_sim.world.layout import (
    Layout,
    Region,
    sample_camera,
    sample_clutter,
    sample_raised_joints,
    scatter,
)
from spatio_sim.world.world import World

_TABLE = Region(0.1, 0.33, 1.45)
_CLUTTERED = Region(0.14, 0.45, 2.2)


def sample_training_world(rng: np.random.Generator, kinematics: Kinematics) -> World:
    """Return a random world to render but not to step: a held object is only posed in the jaw."""
    items = [sample_item(rng, str(kind)) for kind in rng.choice(CONTAINERS, rng.integers(3))]
    for _ in range(rng.choice([0, 2, 4, 6, 8, 10, 11], p=[0.02, 0.03, 0.1, 0.15, 0.25, 0.25, 0.2])):
        look_alike = items[-1].colour if items and rng.random() < 0.25 else "white"
        items.append(
            sample_item(rng, str(rng.choice(SHAPES)), None if look_alike == "white" else look_alike)
        )
    items = scatter(rng, items, _TABLE, gap=rng.uniform(0.0, 0.02))
    items += sample_loads(rng, items)
    clutter = sample_clutter(rng, int(rng.integers(7)), _CLUTTERED, items)

    working = rng.random() < 0.45
    joints = _working_joints(rng, kinematics) if working else np.array(sample_raised_joints(rng))
    holding = rng.random() < (0.55 if working else 0.15)
    if holding:
        items.append(sample_item(rng, str(rng.choice(SHAPES))))
        joints[-1] = (items[-1].width - 0.016) / 0.075  # where the jaw stalls on it
    style = int(rng.integers(2**63))
    world = World(Layout(tuple(items), tuple(joints), sample_camera(rng), style, clutter))
    if holding:
        tilt = Rotation.from_euler("x", rng.normal(0, 0.1)).as_matrix()
        tool_from_item = Pose(tilt, np.array([items[-1].width / 2, 0, 0]))
        world.move_item(len(items) - 1, kinematics.tool_pose(joints) @ tool_from_item)
    return world


_CHANCE_OF_LOAD = {"bowl": 0.5, "plate": 0.5, "cube": 0.14, "cylinder": 0.14}


def sample_loads(
    rng: np.random.Generator, items: Sequence[Item], kinds: Sequence[str] = SHAPES
) -> list[Item]:
    """Return further items, which lie in or stand on some of ``items``."""
    return [
        _on_top(rng, item, kinds)
        for item in items
        if rng.random() < _CHANCE_OF_LOAD.get(item.kind, 0)
    ]


def _on_top(rng: np.random.Generator, support: Item, kinds: Sequence[str]) -> Item:
    play = 0.014 if support.kind in CONTAINERS else 0.006
    x, y = support.position[:2] + rng.uniform(-play, play, 2)
    return sample_item(rng, str(rng.choice(kinds))).at(x, y, support.floor)


def _working_joints(rng: np.random.Generator, kinematics: Kinematics) -> np.ndarray:
    """Return random joints that hold the gripper over the table, pointing roughly down."""
    while True:
        pan, lift, elbow, roll, jaw = rng.uniform(
            [-1.3, -1.0, -1.0, -2.0, -0.15], [1.3, 1.0, 1.2, 2.0, 0.9]
        )
        wrist = np.pi / 2 - lift - elbow - rng.uniform(0, 0.9)
        joints = np.array([pan, lift, elbow, wrist, roll, jaw])
        x, y, z = kinematics.tool_pose(joints).translation
        if (
            abs(wrist) < kinematics.upper[SO101.joints.index("wrist_flex")]
            and 0.03 < z < 0.2
            and np.hypot(x, y) < 0.32
        ):
            return joints
