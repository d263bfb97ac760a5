"""The ``execute_instruction`` action, which shares its queue with the ``instruction`` topic."""

from __future__ import annotations

from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from spatio_robot.ros.messages import MAX_REQUEST, REQUEST_TOO_LONG
from spatio_robot.ros.optional import spatio_actions

from spatio_policies.interfaces import Outcome
from spatio_policies.ros.requests import NEVER_BEGUN, Progress, Request, Requests


class InstructionAction:
    """Every goal is accepted, so that a declined one can say why in its result."""

    def __init__(self, node: Node, requests: Requests) -> None:
        self._node, self._requests = node, requests
        self._kind = spatio_actions.ExecuteInstruction
        self._goals: dict[str, Request] = {}
        ActionServer(
            node,
            self._kind,
            "execute_instruction",
            self._execute,
            cancel_callback=self._on_cancel,
            callback_group=ReentrantCallbackGroup(),
        )

    def _on_cancel(self, goal: Any) -> CancelResponse:
        if request := self._goals.get(_id_of(goal)):
            self._requests.cancel(request)
        return CancelResponse.ACCEPT

    async def _execute(self, goal: Any) -> Any:
        ended, text = Future(executor=self._node.executor), goal.request.instruction
        request = Request(_id_of(goal), text[:MAX_REQUEST], partial(self._tell, goal, ended))
        self._goals[_id_of(goal)] = request
        if goal.is_cancel_requested:
            self._requests.end(request, NEVER_BEGUN)
        elif len(text) > MAX_REQUEST:
            self._requests.end(request, Outcome("rejected", REQUEST_TOO_LONG))
        else:
            self._requests.add(request)
        outcome: Outcome = await ended
        del self._goals[_id_of(goal)]
        if outcome.code == "done":
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        return self._kind.Result(
            success=outcome.code == "done",
            outcome=str(outcome.code),
            reason=outcome.reason,
            steps_done=list(outcome.steps_done),
        )

    def _tell(self, goal: Any, ended: Future, progress: Progress) -> None:
        if progress.outcome:
            ended.set_result(progress.outcome)
        else:
            goal.publish_feedback(
                self._kind.Feedback(
                    state=progress.state,
                    activity=progress.detail,
                    steps=list(progress.steps),
                    current_step=progress.step,
                )
            )


def _id_of(goal: Any) -> str:
    return bytes(goal.goal_id.uuid).hex()
