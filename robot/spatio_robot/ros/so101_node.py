"""The arm node for an SO-101 on its servo bus."""

from __future__ import annotations

import numpy as np
from sensor_msgs.msg import JointState as JointStateMessage

from spatio_robot.arm import JointState
from spatio_robot.calibration.file import load_calibration
from spatio_robot.errors import OverheatError, SafetyStopError, SpatioError
from spatio_robot.ros.arm_node import GuardedArmNode
from spatio_robot.ros.messages import header
from spatio_robot.ros.plumbing import now, parameter
from spatio_robot.so101.driver import SO101Arm
from spatio_robot.so101.session import wind_down


class SO101Node(GuardedArmNode):
    """The arm is left as it was found until the first command. At exit it is parked and released."""

    def __init__(self) -> None:
        super().__init__("arm")
        port = parameter(self, "port", "", "The SO-101's serial port.")
        name = parameter(self, "id", "", "The arm's id in LeRobot, or its calibration's file.")
        calibration = parameter(self, "calibration", "", "The file from calibrate-camera.")
        if not (port and name and calibration):
            raise SpatioError("An SO-101 needs the parameters port, id and calibration.")
        self._arm = SO101Arm(port, name, load_calibration(calibration))
        self._joint_states = self.create_publisher(JointStateMessage, "joint_states", 1)
        self._published = 0.0
        self.serve(self._arm.kinematics.description)

    def measure(self) -> JointState:
        state = self._arm.read()
        if state.stamp > self._published:
            self._published = state.stamp
            self._joint_states.publish(
                JointStateMessage(
                    header=header(now(self)),
                    name=self._arm.kinematics.description.joints,
                    position=state.positions.tolist(),
                )
            )
        return state

    def drive(self, target: np.ndarray, following: bool) -> None:
        assert self.supervisor is not None
        guard = self.supervisor.guard
        if self._arm.engaged and isinstance(guard.stopped, OverheatError):
            self._wind_down()
        elif self._arm.engaged:
            self._arm.write(target)
        elif following:
            try:
                guard.restart_from(self._arm.engage(), keep_grip=False)
            except SpatioError as error:
                self.supervisor.stop(SafetyStopError(str(error)), guard.last)

    def _wind_down(self) -> None:
        assert self.supervisor is not None
        self.announce()
        self.get_logger().info(wind_down(self._arm, self.supervisor.guard)[1])

    def destroy_node(self) -> None:
        try:
            if self._arm.engaged:
                self._wind_down()
        finally:
            self._arm.close()
            super().destroy_node()
