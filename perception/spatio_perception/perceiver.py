"""The model put to work: one RGB image in, a Scene out."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from spatio_robot import Camera, Plugins, SpatioError

from spatio_perception.answering.answerer import Answerer, check_answerer
from spatio_perception.detection.tabletop.cues import cues_of
from spatio_perception.detection.tabletop.placement import FOUND, place_instance
from spatio_perception.geometry import cloud
from spatio_perception.geometry.depth_sensor import fuse_sensor, register_sensor
from spatio_perception.io.images import check_rgb
from spatio_perception.language.text import clean_text
from spatio_perception.scene.features import cell_places, check_features
from spatio_perception.scene.relations import by_place
from spatio_perception.scene.world import BASE_FRAME, OPTICAL_FRAME, Intent, Scene, SceneObject
from spatio_perception.slots import ANSWERING, SEEING, AnswerWrapper, ObjectUncertainty

if TYPE_CHECKING:
    import torch

    from spatio_perception.detection.tabletop.instances import Instance
    from spatio_perception.model.heads.reader import Phrase, Reading
    from spatio_perception.model.spatiolm import SpatioLM
    from spatio_perception.model.streaming.memory import Memory

_UNDERSTOOD = 0.7


@dataclass(frozen=True, eq=False)
class Perception:
    """One pass. The maps have the image's size."""

    scene: Scene
    image: np.ndarray  # (H, W, 3) uint8, undistorted
    camera: Camera  # the calibration, or else the one that fits the predicted rays
    depth: np.ndarray  # (H, W) float32 metres, aligned to the table or a sensor if the scene is
    raw_depth: np.ndarray  # as the model gave it
    confidence: np.ndarray  # (H, W) float32 from 0 to 1
    novelty: float  # how unlike the training set the picture is; up to 1 is familiar
    instances: tuple[Instance, ...] = ()  # what the model said of each of the scene's objects
    encoded: float = 1.0  # the share of the picture that was encoded afresh; 1 is a full pass


class Perceiver:
    """Holds a loaded model. Unless it is a ``stream``, it keeps no memory of earlier images."""

    def __init__(self, model: SpatioLM, identity: str = "unsaved") -> None:
        self.identity = identity  # names the weights and the precision in results
        self.model = model
        self._describers: list[ObjectUncertainty] = []
        self._wrappers: list[AnswerWrapper] = []
        self._read: Callable[[str], Reading] = lru_cache(maxsize=256)(model.read)
        self._words: Callable[[str], np.ndarray] = lru_cache(maxsize=256)(model.words)
        self._memory: Memory | None = None
        self._looking = threading.Lock()  # its streams share it, since a pass hooks the model

    @property
    def fingerprint(self) -> str:
        """Of the weights, and of what adapters did to them. Whatever is fitted records it."""
        altered = (f"{name}={how}" for name, how in sorted(self.model.alterations.items()))
        return "+".join([self.identity.partition(",")[0], *altered])

    def plug_in(self, plugins: Plugins) -> Perceiver:
        """Take up the modules for its slots. Returns itself."""
        for adapter in plugins.all("model"):
            adapter.attach(self.model, self.fingerprint)
        self.identity = ", ".join([self.identity, *plugins.named(*SEEING, *ANSWERING)])
        self._describers += plugins.all("object")
        self._wrappers += plugins.all("answer")
        for describer in self._describers:
            describer.check(self.fingerprint)
        return self

    @property
    def device(self) -> torch.device:
        return self.model.backbone.device

    @classmethod
    def load(
        cls, model: str | Path | None = None, device: str = "auto", dtype: str = "auto"
    ) -> Perceiver:
        """``model`` is a checkpoint's folder or hub id. The default is the shipped one."""
        from spatio_perception.model.checkpoint import fingerprint, load_checkpoint, locate

        folder = locate(model)
        loaded = load_checkpoint(folder, device, dtype)
        precision = str(loaded.backbone.model.dtype).removeprefix("torch.")
        return cls(loaded, f"{fingerprint(folder)}, {precision}")

    def stream(self) -> Perceiver:
        """A perceiver for one camera's successive pictures, which encodes only what has changed.

        It shares this one's model and modules. A new view, calibration or sentence gets a full pass.
        """
        from spatio_perception.model.streaming.memory import Memory

        return self._remembering(Memory(self.model))

    def read_ahead(self, images: Sequence[np.ndarray], stream: bool = True) -> list[Perceiver]:
        """For each undistorted image, a perceiver whose pass over it is made now, in one batch."""
        from spatio_perception.model.streaming.memory import Memory

        for image in images:
            check_rgb(image)
        with self._looking:
            return [self._remembering(one) for one in Memory.of_each(self.model, images, stream)]

    def _remembering(self, memory: Memory) -> Perceiver:
        twin = copy.copy(self)
        twin._memory = memory
        return twin

    def perceive(
        self,
        image: np.ndarray,
        camera: Camera | None = None,
        *,
        find: Sequence[str] = (),
        instruction: str | None = None,
        sensor_depth: np.ndarray | None = None,
        stamp: float = 0.0,
        features: Collection[str] = (),
    ) -> Perception:
        """Look at (H, W, 3) uint8 RGB. Match the phrases in ``find``, and the instruction's.

        ``sensor_depth`` is a depth camera's metres, registered to the image, with NaN in its holes.
        ``features`` names arrays for a learned policy: "spatiolm", "vlm" or "words".
        """
        check_features(features)
        intent, phrases = (None, {}) if instruction is None else self._intent(instruction)
        for query in find:
            clean_text(query)
            reading = self.understand(query)
            # "The cube under the bowl" must not match just any cube.
            phrases[query] = (
                reading.object if reading and reading.verb in ("name", "lift", "put") else None
            )
        seen = self.ground(image, camera, phrases, sensor_depth, features, instruction)
        arrays = dict(seen.scene.features)
        if instruction is not None and "words" in features:
            arrays["words"] = self._words(instruction)
        return replace(seen, scene=replace(seen.scene, intent=intent, stamp=stamp, features=arrays))

    def ground(
        self,
        image: np.ndarray,
        camera: Camera | None,
        phrases: Mapping[str, Phrase | None],
        sensor_depth: np.ndarray | None = None,
        features: Collection[str] = (),
        instruction: str | None = None,
    ) -> Perception:
        check_rgb(image)
        for describer in self._describers:
            describer.check(self.fingerprint)
        height, width = image.shape[:2]
        if camera is not None:
            camera.check_size(image)
            image = camera.undistort(image)
        with self._looking:
            if self._memory:
                sight = self._memory.look(image, camera, (self.fingerprint, instruction, *phrases))
            else:
                sight = self.model.look(image, camera)
        camera = camera or sight.camera_for(image)

        posed = camera.base_from_camera is not None
        aligned = cloud.align_to_table(sight.depth, camera) if posed else None
        depth = sight.depth if aligned is None else aligned
        sensor = None if sensor_depth is None else register_sensor(sensor_depth, camera)
        if sensor is not None:
            depth = fuse_sensor(depth, sensor)
        placed = []
        for found in (found for found in sight.instances if found.presence >= FOUND):
            thing = place_instance(found, camera, depth, self.model.config, sensor)
            thing = replace(thing, cues=cues_of(found, thing.position, sight, image, camera))
            for describer in self._describers:
                thing = describer.describe(thing, found, camera)
            placed.append((found, thing))
        objects = tuple(thing for _, thing in placed)
        metric = aligned is not None or sensor is not None
        arrays = {
            name: cells.half().cpu().numpy()
            for name, cells in sight.cells.items()
            if name in features
        }
        if arrays:
            arrays["places"] = cell_places(len(sight.cells["vlm"]), camera)
        scene = Scene(
            0.0,
            BASE_FRAME if posed else OPTICAL_FRAME,
            objects,
            {
                text: self._marked(_matches(phrase, placed, camera), phrase) if phrase else ()
                for text, phrase in phrases.items()
            },
            cloud.find_obstacles(depth, camera, objects) if posed and metric else np.empty((0, 3)),
            None,
            camera.table_height,
            metric,
            sight.novelty <= 1,
            arrays,
            self.fingerprint,
        )
        depth, raw, confidence = (
            cv2.resize(small, (width, height)) for small in (depth, sight.depth, sight.confidence)
        )
        instances = tuple(found for found, _ in placed)
        return Perception(
            scene, image, camera, depth, raw, confidence, sight.novelty, instances, sight.encoded
        )

    def _marked(self, things: Sequence[SceneObject], phrase: Phrase) -> tuple[SceneObject, ...]:
        config = self.model.config
        fitting = {
            f"{colour} {kind}".strip()
            for colour, share in zip(config.colours, phrase.colour, strict=False)
            if share + phrase.colour[-2] >= FOUND
            for kind, other in zip(config.kinds, phrase.kind, strict=False)
            if other + phrase.kind[-2] >= FOUND
        }
        return tuple(
            replace(thing, misfits=tuple(name for name in thing.candidates if name not in fitting))
            for thing in things
        )

    def answerer(self, kind: str = "auto", camera: Camera | None = None) -> Answerer:
        """Something that answers questions with this model. See ``load_answerer``."""
        from spatio_perception.answering.spatial import answerer_for

        check_answerer(kind)
        answerer = answerer_for(self, self.model, kind, camera)
        for wrapper in self._wrappers:
            answerer = wrapper.wrap(answerer, self)
        return answerer

    def understand(self, text: str) -> Reading | None:
        """None where the reader is unsure, or the text is none that it can read."""
        try:
            reading = self._read(text)
        except SpatioError:
            return None
        return reading if reading.confidence >= _UNDERSTOOD else None

    def _intent(self, instruction: str) -> tuple[Intent, dict[str, Phrase | None]]:
        clean_text(instruction)
        clauses = [part for part in instruction.split(";") if any(map(str.isalnum, part))]
        if len(clauses) > 1:
            steps = [self._clause(clause.strip()) for clause in clauses]
            # "Take the cube; put it in the bowl" is one move, and neither half is a whole one.
            if all(step.verb == "put" for step, _ in steps):
                intents = tuple(step for step, _ in steps)
                unknown = tuple(phrase for step in intents for phrase in step.unknown)
                phrases = {text: phrase for _, own in steps for text, phrase in own.items()}
                return Intent(instruction, "sort", None, None, unknown, steps=intents), phrases
            if sum(step.verb == "put" for step, _ in steps) > 1:
                return Intent(instruction, None, None, None), {}
        return self._clause(instruction)

    def _clause(self, instruction: str) -> tuple[Intent, dict[str, Phrase | None]]:
        reading = self.understand(instruction)
        target, destination = (reading.object, reading.destination) if reading else (None, None)
        if not (reading and target and reading.verb == ("put" if destination else "lift")):
            return Intent(instruction, None, None, None), {}
        phrases = [target, destination] if destination else [target]
        intent = Intent(
            instruction,
            reading.verb,
            target.text,
            destination.text if destination else None,
            unknown=tuple(phrase.text for phrase in phrases if not phrase.known),
            by_place=any(phrase.relation != "none" for phrase in phrases),
        )
        return intent, {phrase.text: phrase for phrase in phrases}


def _matches(
    phrase: Phrase, placed: Sequence[tuple[Instance, SceneObject]], camera: Camera
) -> tuple[SceneObject, ...]:
    scored = (replace(thing, confidence=phrase.score(instance)) for instance, thing in placed)
    found = sorted(
        (thing for thing in scored if thing.confidence >= FOUND),
        key=lambda thing: -thing.confidence,
    )
    if phrase.relation == "none":
        return tuple(found)
    anchors = _matches(phrase.anchor, placed, camera) if phrase.anchor else None
    return by_place(found, phrase.relation, anchors, camera)
