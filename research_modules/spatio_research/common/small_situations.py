"""What a closed-vocabulary model knows of a grasp before it is tried, in numbers and in words."""

from __future__ import annotations

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_policies.grounding.goals import other_objects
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


def jaw_headings(thing: SceneObject) -> np.ndarray:
    """Return the headings at which its box can be gripped."""
    if thing.length > 1.25 * thing.width:
        return thing.yaw + np.array([0.5, 1.5]) * np.pi
    return thing.yaw + np.arange(0, 2 * np.pi - 1e-6, np.pi / 6 if thing.round else np.pi / 2)


def _finger_room(thing: SceneObject, scene: Scene) -> float:
    """Return the metres free round both fingers, at the roomiest heading. Stored fits rest on this."""
    centre, half, yaws = thing.position, thing.width / 2, jaw_headings(thing)
    others = [one for one in other_objects(scene, [thing]) if not one.covers(centre)]
    points = scene.obstacles[scene.obstacles[:, 2] < centre[2] + 0.04, :2]
    centres = np.concatenate([np.reshape([one.position[:2] for one in others], (-1, 2)), points])
    radii = np.concatenate([[0.6 * one.width for one in others], np.zeros(len(points))])
    along = np.array([-half - 0.018, half + 0.012, half + 0.035])
    fingers = centre[:2] + along[:, None] * np.column_stack([np.cos(yaws), np.sin(yaws)])[:, None]
    gaps = np.linalg.norm(fingers[:, :, None] - centres, axis=-1) - radii
    return float(gaps.min((1, 2), initial=0.015).max())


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
    fingers = _finger_room(thing, scene)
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
