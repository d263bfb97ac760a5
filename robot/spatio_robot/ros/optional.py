"""The message packages that a node can do without. Each is None where it is not installed."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node


def _optional(module: str) -> Any:
    return import_module(module) if find_spec(module.partition(".")[0]) else None


control_actions = _optional("control_msgs.action")
tf2_messages = _optional("tf2_msgs.msg")
vision_messages = _optional("vision_msgs.msg")
spatio_actions = _optional("spatio_interfaces.action")
spatio_messages = _optional("spatio_interfaces.msg")
spatio_services = _optional("spatio_interfaces.srv")


def say_what_is_missing(node: Node, **uses: str) -> None:
    """Log one line about those of the named packages that are missing, with what each is for."""
    missing = [f"{name} ({use})" for name, use in uses.items() if not find_spec(name)]
    if missing:
        node.get_logger().info(f"Running without {', '.join(missing)}. See docs/ros2.md#install.")
