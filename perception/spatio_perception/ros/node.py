"""The perception node. Callbacks only take note; one worker thread runs the model."""

from __future__ import annotations

import itertools
import threading
import time
import traceback
from collections import deque
from collections.abc import Mapping

from rclpy.lifecycle import LifecycleNode, State, TransitionCallbackReturn
from spatio_robot import Plugins, SpatioError
from spatio_robot.ros.history import NoReadingError
from spatio_robot.ros.messages import from_json, header, read_request, to_seconds
from spatio_robot.ros.optional import say_what_is_missing
from spatio_robot.ros.parameters import Setting, module_parameters, parameter
from spatio_robot.ros.plumbing import (
    ERROR,
    LATCHED,
    RELIABLE,
    WARN,
    Diagnostics,
    Problem,
    now,
    wall_timer,
)
from std_msgs.msg import Header, String

from spatio_perception.answering.answerer import check_answerer, details_of
from spatio_perception.geometry.cloud import import_open3d
from spatio_perception.io.visuals import Visuals
from spatio_perception.language.text import clean_instruction, clean_text
from spatio_perception.model.footprint import limit_kernel_caches, release_free_memory
from spatio_perception.model.shipped import TABLETOP, choose_model
from spatio_perception.parsing.choice import load_parser
from spatio_perception.perceiver import Perceiver
from spatio_perception.ros.inputs import CameraInputs
from spatio_perception.ros.outputs import Outputs
from spatio_perception.ros.placement import MovingError
from spatio_perception.ros.queries import Queries, Query
from spatio_perception.scene.features import check_features
from spatio_perception.scene.world import Scene
from spatio_perception.slots import ANSWERING, SEEING

_SLOTS = (*SEEING, *ANSWERING)
_HEARTBEAT_PERIOD = 0.1
_MOST_PHRASES = 64
_ANSWER_TOKENS = 48
_TRIM_PERIOD = 20.0


def _phrases(text: str) -> list[str]:
    phrases = [phrase.strip() for phrase in text.split(",") if phrase.strip()]
    if len(phrases) > _MOST_PHRASES:
        raise SpatioError(f"find has {len(phrases)} phrases, and takes at most {_MOST_PHRASES}.")
    for phrase in phrases:
        clean_text(phrase)
    return phrases


class PerceptionNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__("perception")
        limit_kernel_caches()
        self._model = parameter(
            self,
            "model",
            "",
            "A checkpoint's folder or hub id, or tabletop-0.2. Empty is the default.",
        )
        self._detector = parameter(
            self, "detector", "", "Where boxes and masks come from. Empty is the default."
        )
        self._parser = load_parser(
            parameter(
                self, "parser", "", "An OpenAI-compatible URL#MODEL. Empty is the shipped parser."
            )
        )
        self._wants_tabletop = False  # whether the policy was fitted to those weights
        self._device = parameter(self, "device", "auto", "auto, cpu, cuda or cuda:N.")
        self._dtype = parameter(
            self, "dtype", "auto", "auto, native, float32, bfloat16 or float16."
        )
        self._threads = parameter(
            self, "threads", 0, "The model's CPU threads. 0 is all cores but one."
        )
        self._pass_timeout = Setting(
            self, "pass_timeout", 60.0, "Seconds after which a pass counts as stuck."
        )
        self._streams = Setting(
            self, "stream", True, "Encode only what has changed since the last picture."
        )
        self._answerer = Setting(
            self,
            "answerer",
            "auto",
            "What answers questions: auto, module, base or scene.",
            check_answerer,
        )
        self._modules = module_parameters(
            self, _SLOTS.__contains__, "uncertainty", "router", "adapter"
        )
        self._find = Setting(
            self, "find", "", "Phrases to look for in every image, with commas between.", _phrases
        )
        self._inputs = CameraInputs(self)
        self._outputs = Outputs(self, self._inputs.calibration.base_frame)
        self._queries = Queries(self)
        self._heartbeat = self.create_publisher(Header, "heartbeat", 1)
        # Left alone it grounds the latest instruction. A policy names the one that it is at.
        self.create_subscription(String, "instruction", self._on_instruction, RELIABLE)
        grounding = self.create_subscription(String, "grounding", self._on_grounding, LATCHED)
        self._grounding_topic = grounding.topic_name
        wall_timer(self, _HEARTBEAT_PERIOD, self._beat)
        Diagnostics(self, self._assess)
        say_what_is_missing(
            self,
            spatio_interfaces="the find_objects and ask_question services",
            vision_msgs="detections",
            tf2_msgs="TF",
        )

        self._perceiver: Perceiver | None = None
        self._worker: threading.Thread | None = None
        self._stopping = threading.Event()
        self._instruction: tuple[object, str | None, list[str]] = (None, None, [])
        self._numbers = itertools.count(1)
        self._problems: list[Problem] = []  # of the last pass
        self._unplaced: list[Problem] = []  # why the last picture got no pass
        self._load_error, self._trimmed_at = "", 0.0
        self._busy_since: float | None = None
        self._passes: deque[tuple[float, float, float]] = deque(
            maxlen=10
        )  # end, latency, frame age
        if parameter(self, "autostart", True, "Configure and activate without being asked."):
            if self.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                raise SpatioError(self._load_error or "The model did not load.")
            self.trigger_activate()

    def on_configure(self, state: State) -> TransitionCallbackReturn:
        try:
            import_open3d()
            self._perceiver, self._load_error = self._load(self._model), ""
        except SpatioError as error:
            self._load_error = str(error)
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _load(self, model: str) -> Perceiver:
        from spatio_perception.model.compilation import compile_on_gpu

        plugins = Plugins(_SLOTS, **self._modules)
        chosen = choose_model(model, plugins)
        detector = self._detector if self._detector and chosen != TABLETOP else None
        perceiver = Perceiver.load(chosen, self._device, self._dtype, detector).plug_in(plugins)
        compile_on_gpu(perceiver.model)
        return perceiver.use_parser(self._parser)

    def on_activate(self, state: State) -> TransitionCallbackReturn:
        self._stopping.clear()
        self._worker = threading.Thread(target=self._work, args=(self._perceiver,), daemon=True)
        self._worker.start()
        self._queries.open()
        self.get_logger().info("The model is loaded and running.")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: State | None = None) -> TransitionCallbackReturn:
        self._stopping.set()
        if self._worker:
            self._worker.join()
        self._worker = None
        self._queries.close()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: State | None = None) -> TransitionCallbackReturn:
        self.on_deactivate()
        self._perceiver = None
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_cleanup

    def wind_down(self) -> None:
        self.on_deactivate()

    def destroy_node(self) -> None:
        self.on_cleanup()
        super().destroy_node()

    def _on_instruction(self, message: String) -> None:
        if not self.count_publishers(self._grounding_topic):
            self._on_grounding(message)

    def _on_grounding(self, message: String) -> None:
        try:
            request_id, text = read_request(message, f"instruction-{next(self._numbers)}")
            clean_instruction(text)
            is_json = message.data.lstrip().startswith("{")
            features = from_json(message).get("features", []) if is_json else []
            features = features if isinstance(features, list) else [features]
            check_features(features)
            self._wants_tabletop = is_json and from_json(message).get("model") == TABLETOP
            self._instruction = request_id, text, features
        except SpatioError as error:
            self.get_logger().warning(f"An instruction was ignored. {error}")

    def _work(self, perceiver: Perceiver) -> None:
        from spatio_perception.model.speed import give_way_to_control

        give_way_to_control(self._threads)
        for_tabletop, reuses = False, self._streams.value
        eyes, searches = perceiver.stream(reuses), self._queries.searches
        while not self._stopping.is_set():
            self._busy_since, taken = time.monotonic(), []
            try:
                if self._queries.questions:
                    self._answer(perceiver, self._queries.questions.popleft())
                if self._inputs.arrived.wait(0.1) or (searches and self._inputs.silence()):
                    request, taken = self._instruction, [searches.popleft() for _ in list(searches)]
                    if self._wants_tabletop != for_tabletop and not self._model:
                        for_tabletop = self._wants_tabletop
                        perceiver = self._perceiver = self._load(TABLETOP * for_tabletop)
                        eyes = perceiver.stream(reuses)
                    if reuses != (reuses := self._streams.value):
                        eyes = perceiver.stream(reuses)
                    self._perceive(eyes, taken, *request)
            except Exception as error:  # one bad frame must not end the thread
                why = self._explain(error)
                # A moving camera keeps its heartbeat, or the arm that carries it could never move.
                if isinstance(error, MovingError | NoReadingError):
                    self._unplaced = [(WARN if isinstance(error, MovingError) else ERROR, why)]
                else:
                    self._problems = [(ERROR, why)]
                for search in taken:
                    search.reply({"error": why})
        self._busy_since = None

    def _explain(self, error: Exception) -> str:
        if isinstance(error, SpatioError):
            return str(error)
        self.get_logger().error(traceback.format_exc(), throttle_duration_sec=10)
        return f"A pass failed: {error!r}."

    def _perceive(
        self,
        perceiver: Perceiver,
        searches: list[Query],
        request_id: object,
        instruction: str | None,
        features: list[str],
    ) -> None:
        started = time.monotonic()
        frame = self._inputs.newest()
        self._unplaced = []
        stamp = to_seconds(frame.header.stamp)
        seen = perceiver.perceive(
            frame.image,
            frame.camera,
            find=[*_phrases(self._find.value), *(one.text for one in searches if one.text)],
            instruction=instruction,
            sensor_depth=frame.sensor_depth,
            stamp=stamp,
            features=features,
        )
        self._outputs.publish(seen, frame.header, request_id)
        while searches:
            searches[-1].reply(self._found(seen.scene, searches[-1].text, frame.header))
            searches.pop()
        if seen.camera.base_from_camera and not seen.scene.aligned:
            frame.warnings.append(
                (WARN, "The depth shows no table where the camera's pose puts it.")
            )
        if not seen.scene.familiar:
            frame.warnings.append((WARN, seen.scene.doubt))
        self._problems = frame.warnings
        if started - self._trimmed_at > _TRIM_PERIOD:
            self._trimmed_at = started
            release_free_memory()
        self._passes.append((time.monotonic(), time.monotonic() - started, now(self) - stamp))

    def _found(self, scene: Scene, phrase: str, optical: Header) -> dict[str, object]:
        objects = self._outputs.objects
        things = scene.matches[phrase] if phrase else scene.objects
        return {
            "header": objects.header_of(scene, optical.frame_id),
            "objects": [objects.to_message(scene, thing) for thing in things],
            "ambiguous": phrase in scene.ambiguous,
            "doubt": "" if scene.familiar else scene.doubt,
        }

    def _answer(self, perceiver: Perceiver, question: Query) -> None:
        try:
            frame, kind = self._inputs.newest_image(), self._answerer.value
            calibration = self._inputs.calibration
            measures = kind == "scene" or (kind == "auto" and perceiver.knows_any_name)
            camera = calibration.camera(frame.header, []) if measures else None
            (reply,) = perceiver.answerer(kind, camera).answer(
                Visuals([frame.image]), [question.text.strip()], _ANSWER_TOKENS
            )
        except Exception as error:  # whoever asked is waiting
            question.reply({"error": self._explain(error)})
        else:
            stamp = to_seconds(frame.header.stamp)
            question.reply({"stamp": stamp, "answer": reply.text, **details_of(reply)})

    def _current_problems(self) -> list[Problem]:
        if self._worker is None:
            return (
                [(ERROR, self._load_error)]
                if self._load_error
                else [(WARN, "The node is not active.")]
            )
        since, timeout = self._busy_since, self._pass_timeout.value
        if since is not None and time.monotonic() - since > timeout:
            return [(ERROR, f"The model has been stuck for over {timeout:g} s.")]
        return self._inputs.silence() or self._unplaced + self._problems

    def _beat(self) -> None:
        """The heartbeat says that it can see, not merely that it lives."""
        if self._worker and all(level != ERROR for level, _ in self._current_problems()):
            self._heartbeat.publish(header(now(self)))

    def _assess(self) -> tuple[list[Problem], Mapping[str, object]]:
        passes, figures = list(self._passes), {}
        if passes:
            first_start = passes[0][0] - passes[0][1]
            figures = {
                "rate_hz": round(len(passes) / (time.monotonic() - first_start), 2),
                "latency_s": round(passes[-1][1], 3),
                "frame_age_s": round(passes[-1][2], 3),
            }
        return self._current_problems(), figures
