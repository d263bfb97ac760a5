"""Sending goals to a controller's action, of which only the latest matters."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.node import Node

from spatio_robot.errors import SafetyStopError

_ANSWER_TIMEOUT = 1.0


@dataclass
class _Goal:
    sent_at: float = field(default_factory=time.monotonic)
    answered_at: float | None = None
    handle: Any = None
    outcome: Any = None  # the response that has its status and result
    feedback: Any = None
    is_cancelled: bool = False


class GoalSender:
    """An action client that never blocks. A new goal replaces the last, as in the controllers."""

    def __init__(self, node: Node, kind: type, name: str) -> None:
        self.name, self._client = name, ActionClient(node, kind, name)
        self._goal: _Goal | None = None

    @property
    def is_ready(self) -> bool:
        return bool(self._client.server_is_ready())

    @property
    def is_running(self) -> bool:
        return self._goal is not None and self._goal.outcome is None

    @property
    def feedback(self) -> Any:
        """The latest feedback of a goal that is running, or None."""
        return self._goal.feedback if self._goal and self.is_running else None

    @property
    def delay(self) -> float:
        """The seconds that the latest goal took to be answered, or has taken so far."""
        goal = self._goal
        return (goal.answered_at or time.monotonic()) - goal.sent_at if goal else 0.0

    def send(self, request: Any) -> None:
        goal = self._goal = _Goal()

        def on_answer(answer: Any) -> None:
            goal.handle, goal.answered_at = answer.result(), time.monotonic()
            if goal.handle.accepted and goal.is_cancelled:
                goal.handle.cancel_goal_async()
            if goal.handle.accepted:
                # Until its result is fetched, rclpy keeps a goal's feedback callback.
                goal.handle.get_result_async().add_done_callback(
                    lambda ended: setattr(goal, "outcome", ended.result())
                )

        def on_feedback(message: Any) -> None:
            goal.feedback = message.feedback

        self._client.send_goal_async(request, on_feedback).add_done_callback(on_answer)

    def cancel(self) -> None:
        """Cancel the latest goal, now or as soon as it is accepted."""
        goal, self._goal = self._goal, None
        if goal is not None and goal.outcome is None:
            goal.is_cancelled = True
            if goal.handle is not None and goal.handle.accepted:
                goal.handle.cancel_goal_async()

    def forget(self) -> None:
        """Let the latest goal run on, and take no more notice of it."""
        self._goal = None

    def take_failure(self) -> Any:
        """Return the latest goal's result, once, if it has ended without success.

        Raises ``SafetyStopError`` if the goal was rejected or never answered.
        """
        if (goal := self._goal) is None:
            return None
        if goal.handle is None and time.monotonic() - goal.sent_at > _ANSWER_TIMEOUT:
            self.cancel()
            raise SafetyStopError(f"{self.name} did not answer a goal.")
        if goal.handle is not None and not goal.handle.accepted:
            self.forget()
            raise SafetyStopError(f"{self.name} rejected a goal. Is its controller active?")
        if goal.outcome is None or goal.outcome.status == GoalStatus.STATUS_SUCCEEDED:
            return None
        self.forget()
        return goal.outcome.result
