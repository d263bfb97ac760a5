"""The parameters that say which arm a node works with."""

from __future__ import annotations

from functools import partial

import rclpy
from rclpy.node import Node
from std_msgs.msg import String

from spatio_robot.errors import SpatioError
from spatio_robot.model.arm_file import load_arm
from spatio_robot.model.description import ArmDescription
from spatio_robot.ros.parameters import parameter
from spatio_robot.ros.plumbing import LATCHED

_REMINDER = 5.0  # seconds between warnings


def read_arm(node: Node) -> tuple[ArmDescription, list[str]]:
    """Return the arm, and the names that its joints have in ``joint_states`` and the controllers."""
    arm = load_arm(arm_name(node), partial(_wait_for_description, node))
    return arm, driver_names(arm, renamings(node))


def arm_name(node: Node) -> str:
    return parameter(node, "arm", "so101", "so101, panda, ur5e, or an arm's YAML file.")


def renamings(node: Node) -> str:
    return parameter(
        node, "rename_joints", "", "The driver's names for joints, as OURS=THEIRS,OURS=THEIRS."
    )


def driver_names(arm: ArmDescription, pairs: str) -> list[str]:
    names = {joint: joint for joint in arm.joints}
    for pair in filter(str.strip, pairs.split(",")):
        ours, _, theirs = (part.strip() for part in pair.partition("="))
        if ours not in names or not theirs:
            raise SpatioError(
                f"rename_joints has {pair.strip()!r}. Write OURS=THEIRS, where OURS is one of "
                f"{', '.join(arm.joints)}."
            )
        names[ours] = theirs
    if len(set(names.values())) < len(names):
        raise SpatioError("rename_joints gives two joints one name.")
    return list(names.values())


def _wait_for_description(node: Node) -> str:
    heard: list[String] = []
    reader = node.create_subscription(String, "robot_description", heard.append, LATCHED)
    while not heard:
        node.get_logger().warning(
            f"The arm file names no model, so this waits for {reader.topic_name}.",
            throttle_duration_sec=_REMINDER,
        )
        rclpy.spin_once(node, timeout_sec=0.2)
    node.destroy_subscription(reader)
    return str(heard[0].data)
