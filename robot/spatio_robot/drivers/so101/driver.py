"""The arm interface over the SO-101's servos."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from spatio_robot.calibration.file import Calibration
from spatio_robot.drivers.so101.bus import ServoBus
from spatio_robot.drivers.so101.extra import import_lerobot
from spatio_robot.drivers.so101.ranges import Units, fingerprint, read_ranges
from spatio_robot.errors import SafetyStopError, SpatioError
from spatio_robot.geometry.camera import Camera, Mount
from spatio_robot.model.arm import CONTROL_PERIOD, JointState
from spatio_robot.model.camera_body import with_camera_body
from spatio_robot.model.description import ArmDescription
from spatio_robot.model.kinematics import Kinematics
from spatio_robot.model.so101 import SO101
from spatio_robot.utils.clock import Clock

SILENCE = 0.35  # seconds without a good reading after which the arm counts as gone
_MODEL_NUMBER = 777
_STRAY = 150  # ticks that a joint may read outside its calibrated range
_REST_ROLLS = (0.0, 0.8, -0.8, 1.6, -1.6)  # radians, the preferred first
_MULTI_TURN = 16  # the bit of the Phase register
# LeRobot's protection for the gripper. It trips at 25 % of full torque, so grip just below that.
_GRIPPER = {
    "Max_Torque_Limit": 500,
    "Protection_Current": 250,
    "Overload_Torque": 25,
    "Torque_Limit": 240,
}


def ranges_file(name: str) -> Path:
    """Return the path of LeRobot's calibration file, given the arm's id or the path itself."""
    if name.endswith(".json"):
        return Path(name).expanduser()
    folder = import_lerobot("utils.constants").HF_LEROBOT_CALIBRATION
    return Path(folder, "robots", "so_follower", f"{name}.json")


def _carrying(mounts: Collection[Mount]) -> ArmDescription:
    """Return the SO-101 with its cameras' bodies, and a rest pose rolled to make room for them."""
    if not mounts:
        return SO101
    arm = reduce(with_camera_body, mounts, SO101)
    assert arm.rest is not None
    kinematics, (*folded, _, jaw) = Kinematics(arm), arm.rest
    rests = [(*folded, roll, jaw) for roll in _REST_ROLLS]
    return replace(arm, rest=min(rests, key=lambda rest: kinematics.extent(rest).overlap))


class SO101Arm:
    """The driver of an SO-101. Nothing is written to the servos before ``engage``.

    ``kinematics`` has this arm's own joint ranges and table. ``start`` is the pose for a guard to
    begin from, and ``held`` whether any motor had torque when it was connected.
    """

    def __init__(
        self,
        port: str,
        name: str,
        calibration: Calibration | None = None,
        clock: Clock | None = None,
        cameras: Sequence[Camera] = (),
    ) -> None:
        """Connect to the arm whose LeRobot id is ``name``, and check its servos.

        ``calibration`` gives the joint offsets and the table's height. If its camera or one of the
        other ``cameras`` rides on the arm, that camera is given a collision shape.
        """
        self.clock, self._ranges_file = clock or Clock(), ranges_file(name)
        self._ranges = read_ranges(self._ranges_file)
        self.ranges_fingerprint = fingerprint(self._ranges)
        if calibration and calibration.servo_ranges not in (None, self.ranges_fingerprint):
            raise SpatioError(
                f"The joint offsets were measured with another LeRobot calibration than "
                f"{self._ranges_file}. Run spatio arm calibrate-camera again."
            )
        offsets = calibration.joint_offsets if calibration else (0.0,) * len(SO101.joints)
        self._units = Units(self._ranges, offsets)
        table = calibration.camera.table_height if calibration else 0.0
        cameras = [calibration.camera, *cameras] if calibration else cameras
        mounts = dict.fromkeys(camera.mount for camera in cameras if camera.mount)
        self.kinematics = Kinematics(
            replace(
                _carrying(mounts),
                limits=self._units.limits,
                workspace=replace(SO101.workspace, table_height=table),
            )
        )
        self.engaged = False
        self._bus = ServoBus(port, self.clock)
        try:
            self._check_servos()
            self.held = bool(self._bus.read_all("Torque_Enable").any())
            self.start = self._units.to_radians(self._holding_goal())
        except BaseException:
            self._bus.close()
            raise
        self._state = JointState(self.start, self.clock.now())
        self._sent_at = self.clock.now()
        self._silent_since: float | None = None

    def _check_servos(self) -> None:
        for joint, entry in zip(SO101.joints, self._ranges, strict=True):
            if (model := self._bus.read("Model_Number", joint)) != _MODEL_NUMBER:
                raise SpatioError(f"{joint} is a servo of model {model}, and not an STS3215.")
            stored = [
                self._bus.read(register, joint)
                for register in ("Homing_Offset", "Min_Position_Limit", "Max_Position_Limit")
            ]
            if stored != [entry.homing_offset, entry.range_min, entry.range_max]:
                raise SpatioError(
                    f"{joint}: the calibration in the servo differs from {self._ranges_file}. "
                    "Is this another arm's id? Otherwise run lerobot-calibrate."
                )

    def _holding_goal(self) -> np.ndarray:
        """Return the ticks that hold the arm where it is. A powered gripper keeps its grip."""
        ticks = self._bus.read_all("Present_Position")
        for joint, tick, entry in zip(SO101.joints, ticks, self._ranges, strict=True):
            if not max(0, entry.range_min - _STRAY) <= tick <= min(4095, entry.range_max + _STRAY):
                raise SpatioError(
                    f"{joint} reads {tick}, outside its calibrated range of {entry.range_min} to "
                    f"{entry.range_max}. Switch the arm off and on, or run lerobot-calibrate."
                )
        if self._bus.read("Torque_Enable", "gripper"):
            ticks[-1] = self._bus.read("Goal_Position", "gripper")
        return ticks

    def engage(self) -> np.ndarray:
        """Hold the arm where it is, and return that pose. Torque is never off in between."""
        for joint in SO101.joints:
            self._configure(joint)
        goal = self._holding_goal()
        # A servo goes to whatever goal it last had as soon as it has torque.
        for joint, ticks in zip(SO101.joints, goal.tolist(), strict=True):
            self._bus.write("Goal_Position", joint, ticks)
        self.engaged = True
        for joint in SO101.joints:
            self._bus.write("Torque_Enable", joint, 1)
        return self._units.to_radians(goal)

    def _configure(self, joint: str) -> None:
        wanted = {
            "Operating_Mode": 0,
            "Phase": self._bus.read("Phase", joint) & ~_MULTI_TURN,
            "Return_Delay_Time": 0,
            "Maximum_Acceleration": 254,
            "Acceleration": 254,
            **self._bus.gains,
            **(_GRIPPER if joint == "gripper" else {}),
        }
        for register, value in wanted.items():
            if self._bus.read(register, joint) != value:
                self._bus.write(register, joint, value)

    def read(self) -> JointState:
        """Return the latest good reading, stamped with the time at which it was requested."""
        asked = self.clock.now()
        feedback = self._bus.feedback() or self._bus.feedback()
        if feedback:
            positions = self._units.to_radians(feedback.ticks)
            self._state = JointState(positions, asked, feedback.load, feedback.temperature)
            self._silent_since = None
        elif self._silent_since is None:
            self._silent_since = asked
        elif self.clock.now() - self._silent_since > SILENCE:
            raise SafetyStopError("The arm has stopped answering. Check its cable and its power.")
        return self._state

    def write(self, target: np.ndarray) -> None:
        """Send joint targets in radians, which the guard has admitted, and return at once."""
        if not self.engaged:
            raise SpatioError("The arm is not engaged.")
        self._bus.broadcast("Goal_Position", self._units.to_ticks(target).tolist())

    def send(self, target: np.ndarray) -> None:
        # Paced from write to write, so that a late step is never followed by a hurried one.
        self.clock.sleep_until(self._sent_at + CONTROL_PERIOD)
        self._sent_at = self.clock.now()
        self.write(target)

    def release(self) -> None:
        self.engaged = self.held = False
        self._bus.release()

    def close(self) -> None:
        """Free the port, and leave the motors as they are."""
        self._bus.close()
