"""Parameters, timers, quality of service and diagnostics, the same for every node."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from spatio_robot.errors import SpatioError
from spatio_robot.utils.plugins import Choice, find_module

T = TypeVar("T")

# A best-effort reader hears both kinds of writer, and a reliable writer reaches both kinds of reader.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
RELIABLE = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
Problem = tuple[bytes, str]


def parameter(node: Node, name: str, default: T, description: str) -> T:
    """Declare a parameter that is read once. People write 1 for 1.0, so that is taken too."""
    descriptor = ParameterDescriptor(description=description, dynamic_typing=True, read_only=True)
    value: Any = node.declare_parameter(name, default, descriptor).value
    if isinstance(default, float | str) and type(value) is int:
        value = type(default)(value)
    if type(value) is not type(default):
        raise SpatioError(
            f"The parameter {name} must be of type {type(default).__name__}, not {value!r}."
        )
    if isinstance(value, float) and not 0 < value < math.inf:
        raise SpatioError(f"The parameter {name} must be above 0, not {value}.")
    return value


def now(node: Node) -> float:
    """Seconds on the node's clock, which is simulated under ``use_sim_time``."""
    return float(node.get_clock().now().nanoseconds) / 1e9


def wall_timer(node: Node, period: float, callback: Callable[[], None]) -> None:
    """A timer that runs even while simulated time stands still."""
    node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class Diagnostics:
    """Publishes on /diagnostics twice a second, and logs each problem when it begins."""

    def __init__(
        self, node: Node, assess: Callable[[], tuple[list[Problem], Mapping[str, object]]]
    ) -> None:
        self._node, self._assess = node, assess
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", RELIABLE)
        self._logged: set[str] = set()
        wall_timer(node, 0.5, self._publish)

    def _publish(self) -> None:
        problems, values = self._assess()
        texts = [text for _, text in sorted(problems, reverse=True)]
        for text in set(texts) - self._logged:
            self._node.get_logger().warning(text)
        self._logged = set(texts)
        status = DiagnosticStatus(
            level=max((level for level, _ in problems), default=OK),
            name=f"{self._node.get_namespace().rstrip('/')}/{self._node.get_name()}",
            message=" ".join(texts) or "OK",
            hardware_id="spatio",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)


def module_parameters(
    node: Node, is_mine: Callable[[str], bool], *flags: str
) -> dict[str, list[str]]:
    """For each plug-in flag, the modules that its parameter names, if their slot is this node's.

    So a launch file can give one list to every node.
    """
    text = "Modules, each as NAME[:key=value,...], with semicolons between."
    chosen: dict[str, list[str]] = {flag: [] for flag in flags}
    for flag in flags:
        for choice in filter(str.strip, parameter(node, flag, "", text).split(";")):
            use = find_module(Choice.parse(choice).name).uses.get(flag)
            if use is None or is_mine(use[0]):
                chosen[flag].append(choice)
            else:
                node.get_logger().info(
                    f"{choice} is for another node, and does nothing in this one."
                )
    return chosen
