"""Frames, cameras, kinematics, the arm interface and the safety guard."""

from spatio_robot.camera import Camera
from spatio_robot.description import SO101, ArmDescription
from spatio_robot.errors import SpatioError, UnsafeCommandError
from spatio_robot.frames import Pose
from spatio_robot.kinematics import Kinematics
