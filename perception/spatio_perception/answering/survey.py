"""One Scene of all the pictures that a question is about, in which its subjects are found."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

import cv2
import numpy as np
from spatio_robot import Camera, SpatioError

from spatio_perception.answering.queries import Subject
from spatio_perception.io.visuals import Visuals
from spatio_perception.language.names import open_name
from spatio_perception.scene.fusion import fuse
from spatio_perception.scene.perception import Perception
from spatio_perception.scene.plans import Referent
from spatio_perception.scene.selection import select
from spatio_perception.scene.world import SceneObject

if TYPE_CHECKING:
    from spatio_perception.language.reading import Phrase, Reading

MAX_VIEWS = 8  # that are measured. Of a video's frames, so many are taken, evenly spaced.


class Grounder(Protocol):
    """What answerers need of a ``Perceiver``."""

    identity: str

    @property
    def knows_any_name(self) -> bool: ...

    def understand(self, text: str) -> Reading | None: ...

    def referent(self, text: str) -> Referent | None: ...

    def ground(
        self,
        image: np.ndarray,
        camera: Camera | None,
        phrases: Mapping[str, Phrase | None],
        sensor_depth: np.ndarray | None = None,
    ) -> Perception: ...


class UnanswerableError(Exception):
    """Its message says, as an answer, why a question cannot be measured."""


def can_survey(visuals: Visuals) -> bool:
    """Return whether it is one picture, or several whose poses are known."""
    is_posed = visuals.cameras and all(camera.base_from_camera for camera in visuals.cameras)
    return len(visuals.images) == 1 or bool(is_posed)


class Survey:
    """The ``scene`` has z up wherever the table was found, with or without a calibration."""

    def __init__(
        self, perceiver: Grounder, visuals: Visuals, subjects: Collection[Subject]
    ) -> None:
        count = len(visuals.images)
        if not can_survey(visuals):
            raise SpatioError(
                f"To measure {count} pictures together, each needs a calibration with its pose. "
                "Give --camera for each, or one --camera and --poses."
            )
        if count > MAX_VIEWS and (visuals.times is None or visuals.points):
            raise SpatioError(f"At most {MAX_VIEWS} stills are measured together, and not {count}.")
        self._visuals = visuals
        named = [subject for subject in subjects if not subject.is_point]
        self._referents: dict[str, Referent | None] = {}
        if perceiver.knows_any_name:
            self._referents = {subject.text: perceiver.referent(subject.text) for subject in named}
            parts = (part for one in self._referents.values() if one for part in one.parts())
            self._phrases: dict[str, Phrase | None] = {
                part.name: open_name(part.name) for part in parts if part.is_looked_for
            }
        else:
            self._phrases = {subject.text: subject.phrase for subject in named}
        rows = np.linspace(0, count - 1, min(count, MAX_VIEWS)).round().astype(int).tolist()
        is_fixed = len({camera.base_from_camera for camera in visuals.cameras}) == 1
        if is_fixed and visuals.times is not None and not visuals.points:
            rows = [count // 2]  # More would add no view, and might show a thing in two places.
        self.views = [
            _levelled(
                perceiver.ground(
                    visuals.originals[row],
                    visuals.cameras[row] if visuals.cameras else None,
                    self._phrases,
                    visuals.depths[row] if visuals.depths else None,
                )
            )
            for row in rows
        ]
        self.scene = fuse([view.scene for view in self.views])
        self.camera = self.views[0].camera

    @property
    def scale(self) -> str:
        """Where the metres come from."""
        if not self.scene.aligned:
            return "estimated"
        return "depth sensor" if self.scene.error < type(self.scene).error else "calibration"

    def every(self, subject: Subject) -> Sequence[SceneObject]:
        """Return all the things that fit the subject."""
        return self._find(subject, "all")

    def only(self, subject: Subject) -> SceneObject:
        """Return the one thing that the subject means. A point is a thing of no size."""
        if subject.is_point:
            return self._point(subject.text)
        things = self._find(subject, "the")
        if len(things) != 1:
            seen = "several things" if things else "nothing"
            raise UnanswerableError(f'I see {seen} that "{subject.text}" could mean.')
        return things[0]

    def _find(self, subject: Subject, kind: str) -> Sequence[SceneObject]:
        if referent := self._referents.get(subject.text):
            selection = select(replace(referent, kind=kind), self.scene, self.camera)  # type: ignore[arg-type]
            if selection.unclear and selection.unclear.text != referent.text:
                raise UnanswerableError(
                    f'I see several things that "{selection.unclear.text}" could mean.'
                )
            for anchor in list(referent.parts())[1:]:
                if anchor.is_looked_for and not self.scene.matches[anchor.name]:
                    raise UnanswerableError(f'I see nothing that "{anchor.text}" could mean.')
            return selection.things
        if subject.text in self._referents or not (subject.phrase and subject.phrase.known):
            raise UnanswerableError(f'I do not know the words "{subject.text}".')
        return self.scene.matches[subject.text]

    def _point(self, letter: str) -> SceneObject:
        u, v, row = self._visuals.points[letter]
        view = self.views[row]
        pixel = view.camera.undistort_pixels(np.array([[u, v]], float))[0]
        if not view.camera.contains(pixel):
            raise UnanswerableError(f"Point {letter} lies outside the undistorted picture.")
        if self._visuals.depths:
            sensed = self._visuals.depths[row]
            at = np.multiply((v, u), sensed.shape) // view.depth.shape
            if not sensed[tuple(at.astype(int))] > 0:
                raise UnanswerableError(f"The depth image has no reading at point {letter}.")
        column, line = np.clip(pixel.round().astype(int), 0, np.subtract(view.depth.shape[::-1], 1))
        position = view.camera.rays(pixel) * view.depth[line, column]
        if view.camera.base_from_camera:
            position = view.camera.pose.apply(position)
        return SceneObject(letter, "", 1.0, position, 0.0, 0.0, 0.0, pixel)


def _levelled(seen: Perception) -> Perception:
    """Return an uncalibrated view in the frame of the table that it shows, so that z is up."""
    pose = seen.table_from_camera
    if seen.camera.base_from_camera or pose is None:
        return seen

    def upright(thing: SceneObject) -> SceneObject:
        assert thing.points is not None
        points = pose.apply(thing.points)
        _, (along, across), degrees = cv2.minAreaRect(points[:, :2].astype(np.float32))
        yaw = float(np.radians(degrees + 90 * (across > along)))
        return replace(thing, position=pose.apply(thing.position), yaw=yaw, points=points)

    camera, scene = replace(seen.camera, base_from_camera=pose, table_height=0.0), seen.scene
    scene = replace(
        scene,
        objects=tuple(map(upright, scene.objects)),
        matches={text: tuple(map(upright, things)) for text, things in scene.matches.items()},
        camera=camera,
        table_height=0.0,
    )
    return replace(seen, scene=scene, camera=camera)
