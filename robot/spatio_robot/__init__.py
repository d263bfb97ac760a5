"""Frames, cameras, kinematics, the arm interface and the safety guard."""

from spatio_robot.compat import Module
from spatio_robot.errors import SafetyStopError, SpatioError, UnsafeCommandError
from spatio_robot.geometry.camera import Camera, Mount
from spatio_robot.geometry.camera_file import load_camera
from spatio_robot.geometry.frames import Pose
from spatio_robot.model.arm import CONTROL_PERIOD, Arm, JointState
from spatio_robot.model.arm_file import load_arm
from spatio_robot.model.description import ArmDescription
from spatio_robot.model.kinematics import Kinematics
from spatio_robot.model.so101 import SO101
from spatio_robot.safety.guard import Guard
from spatio_robot.utils.plugins import Plugins, PluginSpec

__all__ = [
    "CONTROL_PERIOD",
    "SO101",
    "Arm",
    "ArmDescription",
    "Camera",
    "Guard",
    "JointState",
    "Kinematics",
    "Module",
    "Mount",
    "PluginSpec",
    "Plugins",
    "Pose",
    "SafetyStopError",
    "SpatioError",
    "UnsafeCommandError",
    "load_arm",
    "load_camera",
]
