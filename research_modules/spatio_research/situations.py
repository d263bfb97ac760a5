"""What is known of a grasp before it is tried, in numbers and in words."""

from __future__ import annotations

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_policies.grasping.planning import finger_room, jaw_headings, other_objects
from spatio_robot import SpatioError
from spatio_sim.world.layout import PAN_AXIS

CUES = (
    *("range", "steepness", "log_pixels", "presence_doubt", "kind_doubt", "colour_doubt"),
    *("dissent", "lift", "depth_confidence", "brightness", "novelty"),
)
MEASURES = (
    *CUES,
    "width",
    "reach",
    "nearest",
    "second_nearest",
    "crowd",
    "room",
    "twins",
    "finger_room",
)
_FAR = 0.06  # metres. A gap wider than this makes no difference.
_CROWDED = 0.02


def cue_vector(thing: SceneObject) -> np.ndarray:
    if not all(name in thing.cues for name in CUES):
        raise SpatioError("This module needs the model's own scenes, and an oracle has none.")
    return np.array([thing.cues[name] for name in CUES])


def _neighbours(thing: SceneObject, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The gaps to other things and to nameless points, and the bearings of those from it."""
    others = other_objects(scene, [thing])
    centres = np.reshape([other.position[:2] for other in others], (-1, 2))
    offsets = (
        np.vstack([centres, scene.obstacles[scene.obstacles[:, 2] < 0.07, :2]]) - thing.position[:2]
    )
    gaps = np.linalg.norm(offsets, axis=1) - thing.width / 2
    gaps[: len(others)] -= [other.width / 2 for other in others]
    return gaps, np.arctan2(offsets[:, 1], offsets[:, 0])


def _rooms(thing: SceneObject, scene: Scene, headings: np.ndarray) -> np.ndarray:
    """For each heading of the jaw, the narrower of the gaps that its two fingers come down in."""
    gaps, bearings = _neighbours(thing, scene)
    in_line = np.abs(np.sin(bearings - headings[:, None])) < 0.65
    return np.where(in_line, gaps, _FAR).min(1, initial=_FAR)


def measures(thing: SceneObject, scene: Scene) -> np.ndarray:
    """By ``MEASURES``."""
    gaps = _neighbours(thing, scene)[0]
    named = np.sort(np.append(gaps[: max(0, len(scene.objects) - 1)], [_FAR, _FAR]))
    room = _rooms(thing, scene, jaw_headings(thing)).max()
    fingers = finger_room(scene, jaw_headings(thing), thing.position, thing.width, [thing]).max()
    twins = sum(other.label == thing.label for other in scene.objects)
    layout = (
        thing.width,
        thing.distance_to(PAN_AXIS),
        *named[:2],
        (named < _CROWDED).sum(),
        room,
        twins,
    )
    return np.array([*cue_vector(thing), *layout, fingers])


def is_crowded(thing: SceneObject, scene: Scene) -> bool:
    return bool(_neighbours(thing, scene)[0].min(initial=_FAR) < _CROWDED)


def task_type(thing: SceneObject, scene: Scene) -> str:
    """A sentence, of which there are a few dozen."""
    x, y = thing.position[:2] - PAN_AXIS
    radial, across = _rooms(thing, scene, np.arctan2(y, x) + np.array([0, np.pi / 2])) < _CROWDED
    company = (
        ("with room all round", "hemmed in at its left and right sides"),
        ("hemmed in at its near and far sides", "hemmed in all round"),
    )[int(radial)][int(across)]
    size = "small" if thing.width < 0.031 else "large"
    return f"grasp a {size} {thing.kind} {company}"
