"""From the closed-vocabulary heads' output to objects, and the phrases that they fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from spatio_robot import Camera

from spatio_perception.detection.observer import Observation
from spatio_perception.detection.tabletop.cues import cues_of
from spatio_perception.detection.tabletop.model import TabletopModel
from spatio_perception.detection.tabletop.placement import FOUND, place_instance
from spatio_perception.geometry.cloud import align_to_table
from spatio_perception.geometry.depth_sensor import fuse_sensor
from spatio_perception.language.reading import UNDERSTOOD, Phrase
from spatio_perception.model.streaming.memory import Pass
from spatio_perception.scene.features import cell_places
from spatio_perception.scene.world import SceneObject

_UNFAMILIAR = "The picture is unlike those that the model was trained on."
_IDLE = {"the", "a", "my", "our", "your", "this", "that", "which", "is", "coloured", "colored"}


class TabletopObserver:
    is_open = False

    def __init__(self, model: TabletopModel) -> None:
        self._model = model

    def fork(self) -> TabletopObserver:
        return self

    def observe(
        self,
        encoded: Pass,
        image: np.ndarray,
        camera: Camera | None,
        sensor: np.ndarray | None,
        features: Sequence[str],
    ) -> Observation:
        model, states = self._model, encoded.states
        patches = model.standardise(states.encoders[0])
        sight = model.describe(states.sv[None], patches[None], image, camera)
        camera = camera or sight.camera_for(image)
        aligned = align_to_table(sight.depth, camera) if camera.base_from_camera else None
        depth = sight.depth if aligned is None else aligned
        if sensor is not None:
            depth = fuse_sensor(depth, sensor)
        instances = tuple(found for found in sight.instances if found.presence >= FOUND)
        objects = []
        for found in instances:
            thing = place_instance(found, camera, depth, model.config, sensor)
            objects.append(
                replace(thing, cues=cues_of(found, thing.position, sight, image, camera))
            )
        cells = {
            name: own.half().cpu().numpy() for name, own in sight.cells.items() if name in features
        }
        if cells:
            cells["places"] = cell_places(len(sight.cells["vlm"]), camera)
        return Observation(
            image,
            camera,
            depth,
            sight.depth,
            sight.confidence,
            tuple(objects),
            instances,
            aligned is not None or sensor is not None,
            sight.novelty,
            "" if sight.novelty <= 1 else _UNFAMILIAR,
            cells,
        )

    def name(self, observation: Observation) -> Observation:
        return observation

    def read_name(self, name: str) -> Phrase | None:
        """A name has a word for its kind, and may have one for its colour. Any more are unknown."""
        config, reading = self._model.config, self._model.read(name)
        if reading.confidence < UNDERSTOOD:
            return None
        phrase = reading.object
        if phrase and phrase.relation == "none":
            kind = (*config.kinds, "thing", "")[int(phrase.kind.argmax())]
            colour = (*config.colours, "", "")[int(phrase.colour.argmax())]
            if len(set(name.split()) - _IDLE) <= len(f"{colour} {kind}".split()):
                return phrase
        unknown = (np.eye(len(known) + 2)[-1] for known in (config.kinds, config.colours))
        return Phrase(name, next(unknown), next(unknown), name=name)

    def rate(self, observation: Observation, phrase: Phrase) -> np.ndarray:
        return np.array([instance.fit(phrase) for instance in observation.instances])

    def match(self, observation: Observation, phrase: Phrase) -> tuple[SceneObject, ...]:
        config = self._model.config
        fitting = {
            f"{colour} {kind}".strip()
            for colour, share in zip(config.colours, phrase.colour, strict=False)
            if share + phrase.colour[-2] >= FOUND
            for kind, other in zip(config.kinds, phrase.kind, strict=False)
            if other + phrase.kind[-2] >= FOUND
        }
        found = [
            replace(
                thing,
                confidence=fit,
                misfits=tuple(name for name in thing.candidates if name not in fitting),
            )
            for thing, instance in zip(observation.objects, observation.instances, strict=True)
            if (fit := instance.fit(phrase)) >= FOUND
        ]
        return tuple(sorted(found, key=lambda thing: -thing.confidence))
