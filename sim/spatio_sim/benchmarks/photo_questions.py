"""Questions about labelled photographs, with truths from their boxes and their depth sensor.

No wording here is among those that the answer module or the reader was trained on.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np
from spatio_perception import load_image
from spatio_perception.geometry.cloud import heights_above_table
from spatio_perception.geometry.depth_sensor import register_sensor
from spatio_perception.geometry.point_pairs import MARGIN, choose_pair, clear_points, ranges_of
from spatio_perception.io.depth_files import load_depth
from spatio_perception.language.grammar import pick, plural
from spatio_robot import Camera, load_camera

from spatio_sim.benchmarks.marking import mark_answer, metres_in
from spatio_sim.benchmarks.photo_lists import Photo
from spatio_sim.tasks.phrasings import PHRASINGS

TOLERANCE = 0.25  # the share of the truth within which a length is right
OBJECT_KINDS = ("count", "side", "depth", "distance", "height")
_PAIRS, _OF_A_KIND = 4, 2  # of points, and of questions about objects, for each photograph
_SIDEWAYS = 0.08  # of the picture's width, by which one box must lie left of another
_WORDINGS = {
    "point-order": (
        "Which of the two marks lies nearer to the camera, A or B?",
        "Is it point A or point B that is closer to the camera?",
    ),
    "point-distance": (
        "What distance separates point A from point B?",
        "How far from each other are points A and B?",
    ),
    "point-range": (
        "At what distance from the camera is point {o}?",
        "How far from the camera does point {o} lie?",
    ),
    "height": ("what height does {o} have, in {u}?",),
}


@dataclass(frozen=True)
class Question:
    kind: str
    text: str
    truth: str | int | float  # a word or a letter, a count, or metres

    def mark(self, answer: str) -> bool:
        if isinstance(self.truth, float):
            metres = metres_in(answer, "m" if self.kind.startswith("point") else "cm")
            return metres is not None and bool(is_close(metres, self.truth))
        if self.kind == "point-order":
            return re.findall(r"\b[AB]\b", answer)[:1] == [self.truth]
        return bool(mark_answer(answer, self.truth))


@dataclass(frozen=True)
class Sheet:
    """Questions about a photograph with these points marked, each as (u, v) pixels."""

    questions: list[Question]
    points: dict[str, tuple[float, float]] = field(default_factory=dict)
    side: int = 0  # the picture's longer one, in pixels


def is_close(metres: float | np.ndarray, truth: float | np.ndarray) -> bool | np.ndarray:
    return abs(metres - truth) <= TOLERANCE * truth


def point_sheets(photo: Photo, number: int) -> list[Sheet]:
    """Return questions about pairs of marked points, with truths from the sensor's depth.

    In every other pair, the point that is lower in the picture is the farther.
    """
    if (sensed := _sensed(photo)) is None:
        return []
    rng, (depth, camera) = np.random.default_rng([number, 7]), sensed
    points, side, sheets = clear_points(depth, camera, rng, 20_000), max(depth.shape), []
    for _ in range(_PAIRS // 2):
        pairs = [choose_pair(points, side, rng, lower) for lower in (True, False)]
        if any(pair is None for pair in pairs):
            continue
        for pair, nearer in zip(pairs, rng.permutation(["A", "B"]), strict=True):
            assert pair is not None
            pair = pair[np.argsort(ranges_of(pair) * (1 if nearer == "A" else -1))]
            asked = rng.integers(2)
            truths: dict[str, str | float] = {
                "point-order": str(nearer),
                "point-distance": float(np.linalg.norm(pair[0, 2:] - pair[1, 2:])),
                "point-range": float(ranges_of(pair)[asked]),
            }
            questions = [
                Question(kind, pick(rng, _WORDINGS[kind]).format(o="AB"[asked]), truth)
                for kind, truth in truths.items()
            ]
            (a, b), (c, d) = (camera.distort_pixel(point[:2]).tolist() for point in pair)
            sheets.append(Sheet(questions, {"A": (a, b), "B": (c, d)}, side))
    return sheets


def object_sheets(photo: Photo, number: int) -> list[Sheet]:
    rng, questions = np.random.default_rng([number, 8]), []
    facts = list(_facts(photo, rng))
    wordings = {**PHRASINGS["held-out"], **_WORDINGS}
    for kind in OBJECT_KINDS:
        own = [fact for fact in facts if fact[0] == kind]
        for row in rng.permutation(len(own))[:_OF_A_KIND]:
            _, first, second, truth = own[row]
            text = pick(rng, wordings[kind]).format(
                o=f"the {first}", d=f"the {second}", p=_plural(first), u="centimetres"
            )
            questions.append(Question(kind, f"{text[0].upper()}{text[1:]}", truth))
    return [Sheet(questions)] if questions else []


def _plural(phrase: str) -> str:
    head, of, rest = phrase.partition(" of ")
    return (head if re.search("[^s]s$", head) else plural(head)) + of + rest


def _sensed(photo: Photo) -> tuple[np.ndarray, Camera] | None:
    """Return undistorted depth in metres at the picture's size, and the camera, or None.

    Holes in the depth are NaN.
    """
    if not (photo.depth and photo.camera):
        return None
    image, camera = load_image(photo.image), load_camera(photo.camera)
    camera.check_size(image)
    if (depth := register_sensor(load_depth(photo.depth, image, camera), camera)) is None:
        return None
    return cv2.resize(depth, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT), camera


def _facts(
    photo: Photo, rng: np.random.Generator
) -> Iterator[tuple[str, str, str, str | int | float]]:
    """Yield each kind of question, with one or two phrases and the truth."""
    boxes = {thing.phrase: np.array(thing.box) for thing in photo.objects if thing.phrase}
    if not boxes:
        return
    phrases = [thing.phrase for thing in photo.objects]
    if photo.absent:
        there = pick(rng, list(boxes))
        yield "count", there, "", phrases.count(there)
        yield "count", pick(rng, photo.absent), "", 0
    boxes = {phrase: box for phrase, box in boxes.items() if phrases.count(phrase) == 1}
    width = load_image(photo.image).shape[1]
    for (first, a), (second, b) in itertools.permutations(boxes.items(), 2):
        if abs(across := (a[::2].mean() - b[::2].mean()) / width) > _SIDEWAYS:
            yield "side", first, second, "right" if across > 0 else "left"
    if (sensed := _sensed(photo)) is None:
        return
    (depth, camera), places = sensed, {}
    cloud = camera.ray_grid() * depth[..., None]
    for phrase, (left, top, right, bottom) in boxes.items():
        # The middle of a box shows the object, and its corners show what is behind.
        across, down = (right - left) // 4, (bottom - top) // 4
        middle = cloud[top + down : bottom - down, left + across : right - across].reshape(-1, 3)
        if np.isfinite(middle[:, 2]).mean() < 0.5:
            continue
        places[phrase] = np.nanmedian(middle, axis=0)
        if camera.base_from_camera:
            heights = heights_above_table(depth, camera)[top:bottom, left + across : right - across]
            yield "height", phrase, "", float(np.nanquantile(heights, 0.95))
    for (first, a), (second, b) in itertools.permutations(places.items(), 2):
        yield "distance", first, second, float(np.linalg.norm(a - b))
        if abs(deeper := np.log(np.linalg.norm(a) / np.linalg.norm(b))) > np.log(MARGIN):
            yield "depth", first, second, "farther" if deeper > 0 else "nearer"
