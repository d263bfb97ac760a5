"""The cameras' names, which are the namespaces of their topics."""

from __future__ import annotations

import re

from rclpy.node import Node

from spatio_robot.errors import SpatioError
from spatio_robot.ros.parameters import parameter

FIXED, WRIST = "fixed", "wrist"
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")


def camera_names(node: Node) -> list[str]:
    """Declare the parameter ``cameras``, and return the names in it."""
    text = parameter(
        node, "cameras", FIXED, "fixed, wrist, both, or cameras' names with commas between."
    )
    words = [word.strip() for word in text.split(",")]
    names = [name for word in words for name in ((FIXED, WRIST) if word == "both" else (word,))]
    if not all(map(_NAME.fullmatch, names)) or len(set(names)) < len(names):
        raise SpatioError(
            f"cameras must be fixed, wrist, both, or different names with commas between, not "
            f"{text[:200]!r}. A name is a letter, and then letters, digits and underscores."
        )
    return names


def topic_of(camera: str, topic: str) -> str:
    """Return a camera's topic: ``topic`` for the camera "fixed", and ``camera/topic`` otherwise."""
    return topic if camera == FIXED else f"{camera}/{topic}"
