"""The model put to work: one RGB image in, a Scene out."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import cv2
import numpy as np
from spatio_robot import Camera, Plugins, SpatioError
from spatio_robot.utils.plugins import notes_of

from spatio_perception.answering.answerer import Answerer, check_answerer
from spatio_perception.geometry.depth_sensor import register_sensor
from spatio_perception.io.images import check_rgb
from spatio_perception.language.intents import allows_any, intent_of
from spatio_perception.language.names import plain_name
from spatio_perception.language.reading import UNDERSTOOD
from spatio_perception.language.text import clean_text
from spatio_perception.model.footprint import collector_paused
from spatio_perception.model.shipped import TABLETOP, choose_model
from spatio_perception.parsing.choice import default_parser
from spatio_perception.parsing.errors import DeclinedError
from spatio_perception.parsing.parser import InstructionParser
from spatio_perception.parsing.referents import has_superlative
from spatio_perception.scene.features import CELL_FEATURES, OPEN, check_features
from spatio_perception.scene.obstacles import find_obstacles
from spatio_perception.scene.perception import Perception
from spatio_perception.scene.plans import Referent, TaskPlan
from spatio_perception.scene.relations import by_place
from spatio_perception.scene.selection import with_phrases
from spatio_perception.scene.shortlists import with_shortlist
from spatio_perception.scene.tracking import ObjectTracker
from spatio_perception.scene.world import BASE_FRAME, OPTICAL_FRAME, Scene, SceneObject, closest

if TYPE_CHECKING:
    import torch

    from spatio_perception.answering.module import StoredModule
    from spatio_perception.detection.observer import Observation, Observer
    from spatio_perception.language.reading import Phrase, Reading
    from spatio_perception.model.streaming.memory import Memory

SEEING, ANSWERING = ("object", "model"), ("answer", "model")
_SENSOR_ERROR = 0.02


class AnswerWrapper(Protocol):
    """The "answer" slot: an answer's uncertainty, a router, or an adapter that learns from answers."""

    def wrap(self, answerer: Answerer, perceiver: Perceiver) -> Answerer: ...


class Perceiver:
    """Holds a loaded model. Unless it is a ``stream``, it keeps no memory of earlier images."""

    def __init__(self, model: Any, identity: str = "unsaved", detector: str | None = None) -> None:
        """``model`` is a SpatioLM of either sort."""
        from spatio_perception.detection.choice import observer_for

        self.identity = identity  # names the weights and the precision in results
        self.model = model
        self._observer: Observer = observer_for(model, detector)
        self._describers: list[Any] = []
        self._adapters: list[Any] = []
        self._wrappers: list[AnswerWrapper] = []
        lock = self._looking = model.backbone.lock

        def cached(work: Callable[[str], Any]) -> Callable[[str], Any]:
            def locked(text: str) -> Any:
                with lock:
                    return work(text)

            return lru_cache(maxsize=256)(locked)

        self._read: Callable[[str], Reading] = cached(model.read)
        self._words: Callable[[str], np.ndarray] = cached(model.words)
        self._name: Callable[[str], Phrase | None] = cached(self._observer.read_name)
        self.use_parser(default_parser())
        self._memory: Memory | None = None
        self._tracker: ObjectTracker | None = None
        self._by_default: tuple[str, str] | None = (
            None  # its device and dtype, if no model was named
        )
        self.answer_module: StoredModule | None = None

    @property
    def fingerprint(self) -> str:
        """Of the weights, and of what adapters did to them. Whatever is fitted records it."""
        altered = (f"{name}={how}" for name, how in sorted(self.model.alterations.items()))
        return "+".join([self.identity.partition(",")[0], *altered])

    def plug_in(self, plugins: Plugins) -> Perceiver:
        """Take up the modules for its slots. Returns itself.

        If no model was named and they rest on the weights of "tabletop-0.2", it changes to that.
        """
        if choose_model(None, plugins):
            self._fall_back()
        for adapter in plugins.all("model"):
            adapter.attach(self.model, self.fingerprint)
        self.identity = ", ".join([self.identity, *plugins.named(*SEEING, *ANSWERING)])
        self._describers += plugins.all("object")
        self._adapters += plugins.all("model")
        self._wrappers += plugins.all("answer")
        for describer in self._describers:
            describer.check(self.fingerprint)
        return self

    def use_parser(self, parser: InstructionParser) -> Perceiver:
        """Read instructions with this parser, each once. Returns itself."""
        self.parse: Callable[[str], TaskPlan] = lru_cache(maxsize=256)(parser.parse)
        return self

    def _fall_back(self) -> None:
        """Change to "tabletop-0.2", unless a model was named."""
        if self._by_default:
            other = Perceiver.load(TABLETOP, *self._by_default)
            vars(self).update(vars(other.stream() if self._memory else other), parse=self.parse)

    @property
    def knows_any_name(self) -> bool:
        return self._observer.is_open

    @property
    def device(self) -> torch.device:
        return self.model.backbone.device

    @classmethod
    @collector_paused()
    def load(
        cls,
        model: str | Path | None = None,
        device: str = "auto",
        dtype: str = "auto",
        detector: str | None = None,
    ) -> Perceiver:
        """``model`` is a checkpoint's folder or hub id, or "tabletop-0.2". None is the default one.

        ``detector`` names where boxes and masks come from, such as "spatiolm" or "owlvit+sam".
        """
        from spatio_perception.answering.module import StoredModule
        from spatio_perception.checkpoint import ANSWER_CONFIG, fingerprint, load_checkpoint, locate

        folder = locate(model)
        loaded = load_checkpoint(folder, device, dtype)
        precision = str(loaded.backbone.model.dtype).removeprefix("torch.")
        perceiver = cls(
            loaded, ", ".join(filter(None, (fingerprint(folder), precision, detector))), detector
        )
        perceiver._by_default = (device, dtype) if model is None else None
        if perceiver.knows_any_name and (folder / ANSWER_CONFIG).is_file():
            perceiver.answer_module = StoredModule(perceiver.model, folder)
        return perceiver

    def stream(self, reuse: bool = True) -> Perceiver:
        """A perceiver for one camera's successive pictures, in which objects keep their ids.

        It shares this one's model and modules, and encodes only what has changed. A new view,
        calibration or sentence gets a full pass, and without ``reuse`` every picture does.
        """
        from spatio_perception.model.streaming.memory import Memory

        return self._remembering(Memory(self.model, reuse))

    def read_ahead(self, images: Sequence[np.ndarray], stream: bool = True) -> list[Perceiver]:
        """For each undistorted image, a perceiver whose pass over it is made now, in one batch."""
        from spatio_perception.model.streaming.memory import Memory

        for image in images:
            check_rgb(image)
        with self._looking:
            return [self._remembering(one) for one in Memory.of_each(self.model, images, stream)]

    def _remembering(self, memory: Memory) -> Perceiver:
        twin = copy.copy(self)
        twin._memory, twin._tracker, twin._observer = memory, ObjectTracker(), self._observer.fork()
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
        ``features`` names arrays for a learned policy: "spatiolm", "vlm" or "words". If no model
        was named, the first two change it to "tabletop-0.2", unless "open" is given with them.
        """
        check_features(features)
        if set(features) & set(CELL_FEATURES) and OPEN not in features:
            self._fall_back()
        plan = TaskPlan() if instruction is None else self.parse(instruction)
        if unread := next((one for one in plan.referents if not self._name(one.name)), None):
            plan = TaskPlan(reason=f'"{unread.text}" is no name that this model can read.')
        placed = {query: referent for query in find if (referent := _placed(query))}
        wholes = {one.text: one for one in plan.referents} | placed
        names = [part.name for one in wholes.values() for part in one.parts() if part.is_looked_for]
        phrases: dict[str, Phrase | None] = {name: self._name(name) for name in names}
        phrases |= {query: self._phrase(query) for query in find if query not in {*placed, *names}}
        seen = self.ground(image, camera, phrases, sensor_depth, features, instruction)
        scene = self._shortlisted(seen, wholes.values())
        scene, arrays = with_phrases(scene, wholes, seen.camera), dict(scene.features)
        if instruction is not None:
            unknown = [name for name in names if (own := self._name(name)) and not own.known]
            scene = replace(scene, intent=intent_of(instruction, plan, unknown))
            if "words" in features:
                arrays["words"] = self._words(instruction)
        if OPEN in features:
            arrays[OPEN] = np.array([self.knows_any_name], np.float32)
        notes = notes_of([*self._describers, *self._adapters])
        return replace(seen, scene=replace(scene, stamp=stamp, features=arrays, notes=notes))

    def _shortlisted(self, seen: Perception, referents: Iterable[Referent]) -> Scene:
        """Let modules doubt each name that must, by itself, pick out one object."""
        scene, parts = seen.scene, [part for one in referents for part in one.parts()]
        shared = {part.name for part in parts if part.kind != "the" or part.selectors}
        names = [name for name in scene.matches if not (name in shared or allows_any(name))]
        for module in self._describers:
            if self.knows_any_name and hasattr(module.plugin, "shortlist"):
                for name, shortlist in module.shortlist(names, scene, seen.instances).items():
                    scene = with_shortlist(scene, name, shortlist)
        return scene

    def _phrase(self, query: str) -> Phrase | None:
        text, reading = clean_text(query), self.understand(query)
        # "The cube under the bowl" must not match just any cube.
        phrase = reading.object if reading and reading.verb in ("name", "lift", "put") else None
        is_whole = phrase is not None and text.rstrip(".!? ").endswith(phrase.text)
        return phrase if is_whole or not self._observer.is_open else plain_name(text) or phrase

    def ground(
        self,
        image: np.ndarray,
        camera: Camera | None,
        phrases: Mapping[str, Phrase | None],
        sensor_depth: np.ndarray | None = None,
        features: Collection[str] = (),
        instruction: str | None = None,
    ) -> Perception:
        from spatio_perception.model.streaming.memory import Memory, own_modes

        check_rgb(image)
        for describer in self._describers:
            describer.check(self.fingerprint)
        height, width = image.shape[:2]
        if camera is not None:
            camera.check_size(image)
            image = camera.undistort(image)
        lens = camera or Camera.from_field_of_view(width, height, 1.0)  # with none, nothing to undo
        sensor = None if sensor_depth is None else register_sensor(sensor_depth, lens)
        with self._looking, own_modes():
            memory = self._memory or Memory(self.model)
            encoded = memory.look(image, camera, (self.fingerprint, instruction, *phrases))
            seen = self._identified(
                self._observer.observe(encoded, image, camera, sensor, list(features))
            )
            matches = {
                text: self._matches(seen, phrase) if phrase else ()
                for text, phrase in phrases.items()
            }
            fits = {
                text: self._observer.rate(seen, phrase)
                for text, phrase in phrases.items()
                if phrase and phrase.relation == "none"
            }
            ambiguous = tuple(
                text
                for text, phrase in phrases.items()
                if phrase and self._is_ambiguous(seen, phrase)
            )
        camera = seen.camera
        posed = camera.base_from_camera is not None
        scene = Scene(
            0.0,
            BASE_FRAME if posed else OPTICAL_FRAME,
            tuple(
                replace(thing, fits={text: float(own[row]) for text, own in fits.items()})
                for row, thing in enumerate(seen.objects)
            ),
            matches,
            find_obstacles(seen.depth, camera, seen.objects)
            if posed and seen.aligned
            else np.empty((0, 3)),
            None,
            camera.table_height,
            seen.aligned,
            seen.novelty <= 1,
            seen.cells,
            self.fingerprint,
            ambiguous,
            seen.doubt,
            camera if posed else None,
            seen.arm_mask,
            Scene.error if sensor is None else _SENSOR_ERROR,
        )
        depth, raw, confidence = (
            cv2.resize(small, (width, height))
            for small in (seen.depth, seen.raw_depth, seen.confidence)
        )
        return Perception(
            scene,
            image,
            camera,
            depth,
            raw,
            confidence,
            seen.novelty,
            seen.instances,
            encoded.encoded,
            seen.table_from_camera,
        )

    def _identified(self, seen: Observation) -> Observation:
        """Give the objects their ids, their names, and whatever modules add."""
        tracked = (self._tracker or ObjectTracker()).update(seen.objects)
        seen = self._observer.name(replace(seen, objects=tracked))
        objects = seen.objects
        for describer in self._describers:
            pairs = zip(objects, seen.instances, strict=True)
            objects = tuple(describer.describe(thing, found, seen.camera) for thing, found in pairs)
        return replace(seen, objects=objects)

    def _matches(self, seen: Observation, phrase: Phrase) -> tuple[SceneObject, ...]:
        found = self._observer.match(seen, phrase)
        if phrase.relation == "none":
            return found
        anchors = closest(self._matches(seen, phrase.anchor)) if phrase.anchor else None
        return by_place(found, phrase.relation, anchors, seen.camera)

    def _is_ambiguous(self, seen: Observation, phrase: Phrase) -> bool:
        """Return whether it asks for one thing, or is placed by one, and several fit that as well."""
        named = phrase if phrase.relation == "none" else phrase.anchor
        if named is None or allows_any(named.name) or not self._observer.is_open:
            return False
        return len(closest(self._observer.match(seen, named))) > 1

    def answerer(self, kind: str = "auto", camera: Camera | None = None) -> Answerer:
        """Something that answers questions with this model. See ``load_answerer``."""
        from spatio_perception.answering.choice import answerer_for

        check_answerer(kind)
        answerer = answerer_for(self, self.model, kind, camera, self.answer_module)
        for wrapper in self._wrappers:
            answerer = wrapper.wrap(answerer, self)
        return answerer

    def referent(self, text: str) -> Referent | None:
        """Return what a noun phrase means, or None unless it is something to look for."""
        try:
            referent = default_parser().referent(text)
        except DeclinedError:
            return Referent(text, text) if plain_name(text) else None
        return referent if referent.is_looked_for else None

    def understand(self, text: str) -> Reading | None:
        """None where the reader is unsure, or the text is none that it can read."""
        try:
            reading = self._read(text)
        except SpatioError:
            return None
        return reading if reading.confidence >= UNDERSTOOD else None


def _placed(query: str) -> Referent | None:
    """Return the referent of a phrase that chooses by place or by size, and else None."""
    text = clean_text(query)
    if plain_name(text) and not has_superlative(text):
        return None
    try:
        referent = default_parser().referent(text)
    except DeclinedError:
        return None
    return referent if referent.selectors else None
