"""What an open-vocabulary model knows of a thing and its grasp before it is tried."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_perception.geometry.boxes import side_of
from spatio_perception.scene.relations import gap_between
from spatio_policies.grasping.sampler import sample_grasps
from spatio_policies.grounding.goals import other_objects
from spatio_robot import SO101, Camera
from spatio_sim.world.layout import PAN_AXIS

if TYPE_CHECKING:
    from spatio_perception.detection.naming import Looks

SHAPES = ("container", "long thing", "ball", "block")
VIEW = ("presence_doubt", "log_pixels", "steepness", "log_range", "lift", "log_size", "tallness")
MEASURES = (
    *VIEW,
    *("name_doubt", "name_lead", "width", "length", "height", "grasp_cost", "grasp_width"),
    *("hollow", "rolls", "reach", "nearest"),
)
_FAR = 0.06  # metres. A gap wider than this makes no difference.
_USUAL_SIDE = 50.0  # pixels, for a thing that only another camera saw
_NO_GRASP = 3.0


def shape_class(thing: SceneObject) -> str:
    """Return which of ``SHAPES`` it is, by its box alone."""
    return SHAPES[
        [thing.hollow, thing.length > 2 * thing.width, not thing.flat_top, True].index(True)
    ]


def view_measures(thing: SceneObject, camera: Camera) -> np.ndarray:
    """Return the values of ``VIEW``, which say how well a camera with a known pose saw the thing."""
    ray = camera.pose.translation - thing.position
    distance = float(np.linalg.norm(ray))
    return np.array(
        [
            np.log(1.01 - thing.confidence),
            np.log(_USUAL_SIDE if thing.box is None else max(side_of(thing.box), 1)),
            ray[2] / distance,
            np.log(distance),
            min(abs(thing.underside - camera.table_height), 0.03),
            np.log(np.linalg.norm(thing.size)),
            np.log(thing.height / thing.length),
        ]
    )


def measures(match: SceneObject, scene: Scene) -> np.ndarray:
    """Return the values of ``MEASURES`` for a name's match, whose confidence is its fit to that name."""
    assert scene.camera is not None
    seen, others = next(filter(match.is_same, scene.objects), match), other_objects(scene, [match])
    name = min(seen.fits, key=lambda one: abs(seen.fits[one] - match.confidence), default="")
    runner_up = max((one.fits.get(name, 0) for one in others), default=0)
    fitting = (one for one in sample_grasps(match) if one.width <= SO101.gripper.max_width)
    grasp = next(fitting, None)
    return np.array(
        [
            *view_measures(seen, scene.camera),
            1 - match.confidence,
            match.confidence - runner_up,
            match.width,
            match.length,
            match.height,
            grasp.cost if grasp else _NO_GRASP,
            grasp.width if grasp else match.width,
            match.hollow,
            not match.flat_top,
            match.distance_to(PAN_AXIS),
            min([_FAR, *(gap_between(match, one) for one in others)]),
        ]
    )


def task_type(thing: SceneObject) -> str:
    """Return one of sixteen sentences, such as "grasp a wide low container"."""
    width, height = (
        "wide" if thing.width > 0.04 else "narrow",
        "tall" if thing.height > 0.025 else "low",
    )
    return f"grasp a {width} {height} {shape_class(thing)}"


def unlikeness(looks: Sequence[Looks]) -> np.ndarray:
    """Return (N, N) distances between objects: 1 less the cosine of their centred name embeddings."""
    if not looks:
        return np.zeros((0, 0))
    centred = np.array([one.embedding for one in looks], float)
    centred -= centred.mean(0)
    units = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(min=1e-12)
    return (1 - units @ units.T) * (1 - np.eye(len(looks)))
