"""Questions and searches, from topics and services, waiting for the thread that runs the model."""

from __future__ import annotations

import itertools
import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from spatio_robot import SpatioError
from spatio_robot.ros.messages import MAX_REQUEST, REQUEST_TOO_LONG, header, read_request, to_json
from spatio_robot.ros.optional import spatio_services
from spatio_robot.ros.plumbing import RELIABLE, now
from std_msgs.msg import String

from spatio_perception.language.text import clean_text

_MOST_WAITING = 16


@dataclass(frozen=True)
class Query:
    """``reply`` takes the result's fields, or ``{"error": why}``."""

    text: str
    reply: Callable[[Mapping[str, Any]], None]


class Queries:
    """Every query gets one reply. While it is not open, that is an error."""

    def __init__(self, node: Node) -> None:
        self._node, self._numbers = node, itertools.count(1)
        self.questions: deque[Query] = deque()
        self.searches: deque[Query] = deque()
        self._is_open = threading.Event()
        self._answers = node.create_publisher(String, "answer", RELIABLE)
        node.create_subscription(String, "question", self._on_question, RELIABLE)
        if spatio_services:
            # A call that waits for the model must not hold up the node's other callbacks.
            serve = partial(node.create_service, callback_group=ReentrantCallbackGroup())
            serve(spatio_services.AskQuestion, "ask_question", self._on_ask)
            serve(spatio_services.FindObjects, "find_objects", self._on_find)

    def open(self) -> None:
        self._is_open.set()

    def close(self) -> None:
        self._is_open.clear()
        for waiting in (self.questions, self.searches):
            while waiting:
                waiting.popleft().reply({"error": "The node is not active."})

    def _add(self, waiting: deque[Query], query: Query) -> None:
        if not self._is_open.is_set():
            query.reply({"error": "The node is not active."})
        elif len(waiting) >= _MOST_WAITING:
            query.reply({"error": "Too many questions are waiting."})
        elif len(query.text) > MAX_REQUEST:
            query.reply({"error": REQUEST_TOO_LONG})
        else:
            waiting.append(query)

    def _on_question(self, message: String) -> None:
        default_id = f"question-{next(self._numbers)}"
        try:
            request_id, text = read_request(message, default_id)
        except SpatioError as error:
            self._publish_answer(default_id, None, {"error": str(error)})
        else:
            self._add(self.questions, Query(text, partial(self._publish_answer, request_id, text)))

    def _publish_answer(
        self, request_id: object, question: str | None, result: Mapping[str, Any]
    ) -> None:
        content = {"id": request_id, "question": question, "answer": None, "error": None, **result}
        self._answers.publish(to_json(content.pop("stamp", now(self._node)), content))

    async def _on_ask(self, request: Any, response: Any) -> Any:
        result = await self._ask(self.questions, request.question, response)
        if response.success:
            response.header, response.answer = header(result["stamp"]), result["answer"]
            response.message = " ".join(result[key] for key in ("warning", "note") if key in result)
        return response

    async def _on_find(self, request: Any, response: Any) -> Any:
        try:
            if phrase := request.phrase.strip():
                clean_text(phrase)
        except SpatioError as error:
            response.message = str(error)
            return response
        result = await self._ask(self.searches, phrase, response)
        if response.success:
            response.header, response.objects = result["header"], result["objects"]
            response.ambiguous, response.message = result["ambiguous"], result["doubt"]
        return response

    async def _ask(self, waiting: deque[Query], text: str, response: Any) -> Any:
        replied = Future(executor=self._node.executor)
        self._add(waiting, Query(text, replied.set_result))
        result = await replied
        response.success, response.message = "error" not in result, result.get("error", "")
        return result
