"""Reading the parameters of a joint trajectory controller that decide how it can be driven."""

from __future__ import annotations

from functools import partial
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from spatio_robot.ros.plumbing import wall_timer

# Humble has the second name alone.
_FROM_DESIRED = ("interpolate_from_desired_state", "open_loop_control")
_PERIOD = 1.0


class ControllerSettings:
    """Polls a trajectory controller's parameters.

    Each value is None until the controller has given it, and some controllers never do.
    """

    def __init__(self, node: Node, controller: str) -> None:
        self._client = node.create_client(GetParameters, f"{controller}/get_parameters")
        self._values: dict[str, Any] = {}
        self._requests: list[Any] = []
        wall_timer(node, _PERIOD, self._ask)

    @property
    def joints(self) -> list[str] | None:
        value = self._values.get("joints")
        return list(value.string_array_value) if value else None

    @property
    def starts_from_desired(self) -> bool | None:
        """Whether a new trajectory starts from the last command, and not from the measured pose."""
        given = [self._values[name].bool_value for name in _FROM_DESIRED if name in self._values]
        return any(given) if given else None

    def _ask(self) -> None:
        while self._requests:
            self._client.remove_pending_request(self._requests.pop())
        if not self._client.service_is_ready():
            return
        # One name that the controller lacks would empty the answer for all.
        for name in ("joints", *_FROM_DESIRED):
            self._requests.append(self._client.call_async(GetParameters.Request(names=[name])))
            self._requests[-1].add_done_callback(partial(self._keep, name))

    def _keep(self, name: str, answer: Any) -> None:
        for value in answer.result().values:
            if value.type:
                self._values[name] = value
