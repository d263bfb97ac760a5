"""From the open-vocabulary model's findings to objects with names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import softmax
from spatio_robot import Camera, Pose
from torch import Tensor
from torch.nn import functional

from spatio_perception.detection.changes import Background, changed_pixels, clear_of, confirmed
from spatio_perception.detection.contents import contents_of, emptied
from spatio_perception.detection.detectors import Detections, Detectors
from spatio_perception.detection.finder import Findings, find_objects
from spatio_perception.detection.masks import Segment
from spatio_perception.detection.naming import Looks, Name, Namer
from spatio_perception.detection.observer import Observation
from spatio_perception.geometry.boxes import side_of
from spatio_perception.geometry.solids import Solid
from spatio_perception.language.names import open_name
from spatio_perception.language.reading import Phrase
from spatio_perception.model.heads.grids import to_map
from spatio_perception.model.open import OpenModel
from spatio_perception.model.streaming.memory import Pass
from spatio_perception.scene.features import cell_places
from spatio_perception.scene.world import SceneObject

_WORKING_SIDE = 640  # pixels, at which masks and depth are made. Names are read at full size.
_MOST_POINTS = 500
_ARM_MASK_SCALE = 0.4
_BETTER_VIEW = 1.35  # times the pixels that a thing had when it was named
_CELLS = 16  # along a side of a learned policy's features


class _Named(NamedTuple):
    embedding: np.ndarray
    pixels: int
    position: np.ndarray


class OpenObserver:
    """Unless it is a ``fork``, it remembers nothing."""

    is_open = True

    def __init__(
        self, model: OpenModel, namer: Namer, detectors: Detectors, remembers: bool = False
    ) -> None:
        self._model, self._namer, self._detectors, self._remembers = (
            model,
            namer,
            detectors,
            remembers,
        )
        self._named: dict[int | None, _Named] = {}
        self._rated: tuple[object, dict[tuple[str, bool], np.ndarray]] = None, {}  # the last look's
        self._others = Detections(np.empty((0, 4)), np.empty(0))
        self._detected_in: np.ndarray = np.empty((0, 0, 3), np.uint8)
        self._background: Background | None = None

    def fork(self) -> OpenObserver:
        return OpenObserver(self._model, self._namer, self._detectors, remembers=True)

    def observe(
        self,
        encoded: Pass,
        image: np.ndarray,
        camera: Camera | None,
        sensor: np.ndarray | None,
        features: Sequence[str],
    ) -> Observation:
        height, width = image.shape[:2]
        scale = min(1.0, _WORKING_SIDE / max(height, width))
        size = max(8, round(width * scale)), max(8, round(height * scale))
        small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        if sensor is not None:
            sensor = cv2.resize(sensor, size, interpolation=cv2.INTER_NEAREST_EXACT)
        # Other detectors are slow, so between full passes their last boxes are looked into again.
        if encoded.encoded == 1 or not self._detectors.uses_own:
            others = self._detectors.detect(small)
            self._others, self._detected_in = others, small
        elif len((others := self._others).boxes):
            # A box whose contents have changed, or that the arm was in, would make a ghost.
            others = clear_of(others, changed_pixels(self._detected_in, small))
        arrivals = self._background.arrivals(small) if self._background else None
        found = find_objects(
            self._model,
            encoded.states,
            small,
            camera and camera.resized(*size),
            sensor,
            self._detectors,
            others,
            arrivals,
        )
        if self._remembers and self._detected_in is small:
            self._others = confirmed(clear_of(self._others, found.arm > 0.5), found.segments)
        if self._remembers and arrivals is None:
            self._background = Background(small, found.arm > 0.5, found.segments)
        camera = camera or found.camera.resized(width, height)
        objects = tuple(
            _scene_object(segment, solid, points, found, camera, small)
            for segment, solid, points in zip(
                found.segments, found.solids, found.points, strict=True
            )
        )
        shows_table = found.checks[0].ratio <= 1
        failed = [check.doubt for check in found.checks if check.ratio > 1]
        return Observation(
            image,
            camera,
            found.depth,
            found.raw_depth,
            found.confidence,
            objects,
            tuple(found.segments),
            sensor is not None or (shows_table and camera.base_from_camera is not None),
            float(max(check.ratio for check in found.checks)),
            " ".join(failed),
            self._cells(encoded, found, image, camera, features),
            cv2.resize(found.arm, None, fx=_ARM_MASK_SCALE, fy=_ARM_MASK_SCALE) > 0.5,
            found.table_from_camera,
        )

    def _cells(
        self,
        encoded: Pass,
        found: Findings,
        image: np.ndarray,
        camera: Camera,
        features: Sequence[str],
    ) -> dict[str, np.ndarray]:
        model = self._model

        def cells(grid: Tensor) -> np.ndarray:
            square = functional.interpolate(grid, (_CELLS, _CELLS), mode="bilinear", antialias=True)
            return square[0].flatten(1).T.half().cpu().numpy()

        arrays = {}
        if "spatiolm" in features:
            arrays["spatiolm"] = np.hstack(
                [cells(found.maps.coarse), cells(found.maps.log_depth[None, None])]
            )
        if "vlm" in features:
            rows = model.input_shapes(image)[0][0] // model.backbone.patch_size
            arrays["vlm"] = cells(to_map(model.standardise(encoded.states.encoders[0])[-1:], rows))
        return arrays and {**arrays, "places": cell_places(_CELLS**2, camera)}

    def name(self, observation: Observation) -> Observation:
        """An object is embedded when its track begins.

        It is embedded again once more of it comes into view, or if it may be another: when it turns
        up somewhere else, or after it was out of sight.
        """
        before, named = self._named if self._remembers else {}, {}
        pairs = list(zip(observation.objects, observation.instances, strict=True))
        for thing, segment in pairs:
            known = before.get(thing.id)
            if (
                known
                and segment.mask.sum() <= _BETTER_VIEW * known.pixels
                and thing.covers(known.position, 2)
            ):
                named[thing.id] = known
        new = [(thing, segment) for thing, segment in pairs if thing.id not in named]
        embeddings = self._embed(observation, [thing for thing, _ in new])
        for (thing, segment), embedding in zip(new, embeddings, strict=True):
            named[thing.id] = _Named(embedding, int(segment.mask.sum()), thing.position)
        self._named = named
        objects, looks = [], []
        for thing, segment in pairs:
            assert thing.box is not None
            looks.append(
                Looks(
                    named[thing.id].embedding,
                    softmax(segment.said["form"]),
                    softmax(segment.said["colour"]),
                    side_of(thing.box),
                    segment.score,
                )
            )
            kind, colour = self._namer.describe(looks[-1])
            objects.append(replace(thing, kind=kind, colour=colour))
        return replace(observation, objects=tuple(objects), instances=tuple(looks))

    def _embed(self, observation: Observation, things: Sequence[SceneObject]) -> np.ndarray:
        """A container is shown without its contents, or it would be given their name."""
        image, embed = observation.image, self._namer.embed
        filled = {
            thing.id: embed(emptied(image, inside), np.array([thing.box]))[0]
            for thing in things
            if (inside := contents_of(thing, observation.objects))
        }
        plain = iter(
            embed(image, np.reshape([t.box for t in things if t.id not in filled], (-1, 4)))
        )
        return np.array([filled[t.id] if t.id in filled else next(plain) for t in things])

    def read_name(self, name: str) -> Phrase:
        return open_name(name)

    def _read(self, phrase: Phrase) -> Name:
        return self._namer.read(phrase.name, is_generic=bool(phrase.kind[-2] > 0.5))

    def rate(self, observation: Observation, phrase: Phrase) -> np.ndarray:
        if not phrase.known:
            return np.zeros(len(observation.objects))
        if self._rated[0] is not observation.instances:
            self._rated = observation.instances, {}
        rated, key = self._rated[1], (phrase.name, bool(phrase.kind[-2] > 0.5))
        if key not in rated:
            rated[key] = self._namer.fits(self._read(phrase), observation.instances)
        return rated[key]

    def match(self, observation: Observation, phrase: Phrase) -> tuple[SceneObject, ...]:
        if not phrase.known:
            return ()
        name, fits = self._read(phrase), self.rate(observation, phrase)
        return tuple(
            replace(
                thing,
                confidence=float(fits[row]),
                kind=name.noun or thing.kind,
                colour=name.colour or thing.colour,
            )
            for row in np.argsort(-fits, kind="stable")
            if fits[row] >= 0.5 and (thing := observation.objects[row])
        )


def _scene_object(
    segment: Segment,
    solid: Solid,
    points: np.ndarray,
    found: Findings,
    camera: Camera,
    small: np.ndarray,
) -> SceneObject:
    camera_from_table = found.table_from_camera.inverse()
    scene_from_table = (camera.base_from_camera or Pose(np.eye(3), np.zeros(3))) @ camera_from_table
    heading = scene_from_table.rotation @ [np.cos(solid.yaw), np.sin(solid.yaw), 0]
    scale = np.tile([camera.width / found.camera.width, camera.height / found.camera.height], 2)
    box = (segment.box * scale).round().astype(int)
    centre = camera.project(camera_from_table.apply(solid.centre))
    length, width, height = solid.size.tolist()
    return SceneObject(
        "object",
        "",
        segment.score,
        scene_from_table.apply(solid.centre),
        width,
        height,
        float(np.arctan2(heading[1], heading[0])) if camera.base_from_camera else 0.0,
        centre.clip(box[:2], box[2:] - 1),
        solid.hollow,
        length=length,
        round=solid.round,
        flat_top=solid.flat_top,
        box=box,
        mask=segment.mask,
        points=scene_from_table.apply(points[:: 1 + len(points) // _MOST_POINTS]),
        appearance=_appearance(segment, small),
    )


def _appearance(segment: Segment, image: np.ndarray) -> np.ndarray:
    """Return a unit vector of the refiner's colour and form, and of the spread of the pixels' tints."""
    pixels = image[segment.region][segment.mask].astype(np.float32) + 10
    tints = pixels[:, :2] / pixels.sum(1, keepdims=True)
    counts = np.histogram2d(tints[:, 0], tints[:, 1], bins=8, range=[[0.05, 0.75]] * 2)[0] + 1e-6
    spread = cv2.GaussianBlur(counts, (3, 3), 0.6).ravel()
    parts = (
        0.35 * softmax(segment.said["colour"]),
        0.25 * softmax(segment.said["form"]),
        0.4 * spread / spread.sum(),
    )
    return np.sqrt(np.concatenate(parts))
