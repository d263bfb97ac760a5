"""The instructions that wait their turn, from the topic or the action, and the reports on them."""

from __future__ import annotations

import itertools
import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from spatio_perception.language.stopping import calls_for_stop, is_stop
from spatio_perception.language.text import clean_instruction
from spatio_perception.parsing.parser import STOP_AND_MORE
from spatio_robot import SpatioError
from spatio_robot.ros.messages import read_request, to_json
from spatio_robot.ros.plumbing import RELIABLE, now
from std_msgs.msg import String
from std_srvs.srv import Trigger

from spatio_policies.executor.executor import HALTED
from spatio_policies.interfaces import STOPPED, Outcome

_MOST_WAITING = 16
_HISTORY = QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)
CANCELLED = Outcome("cancelled", "Cancelled. The arm holds where it is.")
NEVER_BEGUN = Outcome("cancelled", "Cancelled before it began.")


@dataclass(frozen=True)
class Progress:
    state: str  # queued, running, holding, succeeded or failed
    detail: str = ""
    steps: tuple[str, ...] = ()  # the plan in words, once it is known
    step: int = 0  # how many of them are done
    outcome: Outcome | None = None
    modules: Mapping[str, str] = field(default_factory=dict)  # what each one last did


@dataclass(frozen=True, eq=False)
class Request:
    id: str | int
    text: str
    on_progress: Callable[[Progress], None] = lambda _: None


class Requests:
    """Any thread may call it. ``halt`` stops the running request, whose runner then calls ``finish``."""

    def __init__(self, node: Node, halt: Callable[[Outcome], None]) -> None:
        self._node, self._halt = node, halt
        self.lock = threading.Condition()
        self.waiting: deque[Request] = deque()
        self.running: Request | None = None
        self._numbers = itertools.count(1)
        self._status = node.create_publisher(String, "status", _HISTORY)
        node.create_subscription(String, "instruction", self.on_instruction, RELIABLE)
        node.create_service(Trigger, "cancel", self._on_cancel)

    def on_instruction(self, message: String) -> None:
        default_id = f"instruction-{next(self._numbers)}"
        try:
            request = Request(*read_request(message, default_id))
        except SpatioError as error:
            self.end(Request(default_id, ""), Outcome("rejected", str(error)))
        else:
            self.add(request)

    def add(self, request: Request) -> None:
        with self.lock:
            try:
                if calls_for_stop(request.text):
                    self.stop_all(STOPPED)
                    declined = Outcome("not_understood", STOP_AND_MORE.reason)
                    self.end(request, HALTED if is_stop(request.text) else declined)
                    return
                clean_instruction(request.text)
                if len(self.waiting) >= _MOST_WAITING:
                    raise SpatioError(f"{_MOST_WAITING} instructions are waiting already.")
            except SpatioError as error:
                self.end(request, Outcome("rejected", str(error)))
                return
            self.waiting.append(request)
            self.report(request, Progress("queued"))
            self.lock.notify()

    def cancel(self, request: Request) -> None:
        """End this request alone. Those behind it go ahead."""
        with self.lock:
            if request is self.running:
                self._halt(CANCELLED)
            elif request in self.waiting:
                self.waiting.remove(request)
                self.end(request, NEVER_BEGUN)

    def stop_all(self, outcome: Outcome) -> None:
        with self.lock:
            if self.running:
                self._halt(outcome)
            while self.waiting:
                self.end(self.waiting.popleft(), outcome)

    def finish(self, outcome: Outcome, modules: Mapping[str, str]) -> None:
        with self.lock:
            request, self.running = self.running, None
            assert request is not None
            self.end(request, outcome, modules)

    def end(
        self, request: Request, outcome: Outcome, modules: Mapping[str, str] | None = None
    ) -> None:
        state = "succeeded" if outcome.code == "done" else "failed"
        self.report(
            request, Progress(state, outcome.reason, outcome=outcome, modules=modules or {})
        )

    def report(self, request: Request, progress: Progress) -> None:
        state, detail, outcome = progress.state, progress.detail, progress.outcome
        content = {
            "id": request.id,
            "instruction": request.text,
            "state": state,
            "detail": detail,
            "outcome": outcome and outcome.code,
            "steps_done": outcome and outcome.steps_done,
            "modules": dict(progress.modules),
        }
        self._status.publish(to_json(now(self._node), content))
        self._node.get_logger().info(f"{request.text!r} {state}{': ' if detail else ''}{detail}")
        request.on_progress(progress)

    def _on_cancel(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self.lock:
            count = len(self.waiting) + (self.running is not None)
            self.stop_all(CANCELLED)
        response.success, response.message = True, f"Cancelled {count} instruction(s)."
        return response
