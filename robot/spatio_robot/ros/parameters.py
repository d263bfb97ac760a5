"""Declaring and checking a node's parameters."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from spatio_robot.errors import SpatioError
from spatio_robot.utils.plugins import RECOMMENDED, Choice, find_module

T = TypeVar("T")


def parameter(node: Node, name: str, default: T, description: str) -> T:
    """Declare a parameter that is read once, and return its value."""
    descriptor = ParameterDescriptor(description=description, dynamic_typing=True, read_only=True)
    return _checked(name, default, node.declare_parameter(name, default, descriptor).value)


class Setting(Generic[T]):
    """A parameter that ``ros2 param set`` may change. ``check`` raises ``SpatioError`` to refuse a value."""

    def __init__(
        self,
        node: Node,
        name: str,
        default: T,
        description: str,
        check: Callable[[T], object] = lambda _: None,
    ) -> None:
        self._node, self._name, self._default, self._check = node, name, default, check
        descriptor = ParameterDescriptor(description=description, dynamic_typing=True)
        node.declare_parameter(name, default, descriptor)
        check(self.value)
        node.add_on_set_parameters_callback(self._vet)

    @property
    def value(self) -> T:
        return _checked(self._name, self._default, self._node.get_parameter(self._name).value)

    def _vet(self, changes: Sequence[Parameter]) -> SetParametersResult:
        try:
            for change in changes:
                if change.name == self._name:
                    self._check(_checked(self._name, self._default, change.value))
        except SpatioError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _checked(name: str, default: T, value: Any) -> T:
    """Return a parameter's value, or raise if its type is wrong or a float is not above 0.

    An integer is accepted for a float or a string, since people write 1 for 1.0.
    """
    if isinstance(default, float | str) and type(value) is int:
        value = type(default)(value)
    if type(value) is not type(default):
        raise SpatioError(
            f"The parameter {name} must be of type {type(default).__name__}, not {value!r}."
        )
    if isinstance(value, float) and not 0 < value < math.inf:
        raise SpatioError(f"The parameter {name} must be above 0, not {value}.")
    return value


def module_parameters(
    node: Node, is_mine: Callable[[str], bool], *flags: str
) -> dict[str, list[str]]:
    """Return, for each plug-in flag, the modules in its parameter whose slot is this node's.

    The others are skipped, so a launch file can give one list to every node. The parameter
    ``modules`` is always read too.
    """
    text = "Modules, each as NAME[:key=value,...], with semicolons between."
    chosen: dict[str, list[str]] = {flag: [] for flag in (*flags, "modules")}
    for flag in chosen:
        for choice in filter(None, map(str.strip, parameter(node, flag, "", text).split(";"))):
            uses = {} if choice == RECOMMENDED else find_module(Choice.parse(choice).name).uses
            use = next(iter(uses.values()), None) if flag == "modules" else uses.get(flag)
            if use is None or is_mine(use[0]):
                chosen[flag].append(choice)
            else:
                node.get_logger().info(
                    f"{choice} is for another node, and does nothing in this one."
                )
    return chosen
