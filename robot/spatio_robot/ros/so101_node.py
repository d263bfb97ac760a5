"""The arm node for an SO-101 on its servo bus."""

from __future__ import annotations

import threading
from pathlib import Path

import numpy as np
from sensor_msgs.msg import JointState as JointStateMessage

from spatio_robot.calibration.cameras import for_the_arm, load_calibrations
from spatio_robot.drivers.so101.driver import SO101Arm
from spatio_robot.drivers.so101.session import wind_down
from spatio_robot.errors import OverheatError, SafetyStopError, SpatioError
from spatio_robot.model.arm import JointState
from spatio_robot.ros.arm_node import GuardedArmNode
from spatio_robot.ros.messages import header
from spatio_robot.ros.parameters import parameter
from spatio_robot.ros.plumbing import now
from spatio_robot.safety.supervisor import Supervisor


class SO101Node(GuardedArmNode):
    """The arm is left as it was found until the first command. At exit it is parked and released."""

    def __init__(self) -> None:
        super().__init__("arm")
        port = parameter(self, "port", "", "The SO-101's serial port.")
        name = parameter(self, "id", "", "The arm's id in LeRobot, or its calibration's file.")
        files = [
            parameter(self, "calibration", "", "The file from calibrate-camera."),
            parameter(self, "wrist_calibration", "", "The same, for a camera on the wrist."),
        ]
        if not (port and name and any(files)):
            raise SpatioError(
                "An SO-101 needs the parameters port, id and calibration (or wrist_calibration)."
            )
        known = load_calibrations([Path(file) for file in files if file])
        self._arm = SO101Arm(port, name, for_the_arm(known), cameras=[one.camera for one in known])
        self._joint_states = self.create_publisher(JointStateMessage, "joint_states", 1)
        self._published = 0.0
        self._parking: threading.Thread | None = None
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
            self._cool_down(self.supervisor)
        elif self._arm.engaged:
            self._arm.write(target)
        elif following or (self._arm.held and isinstance(guard.stopped, OverheatError)):
            try:
                guard.restart_from(self._arm.engage(), keep_grip=False)
            except SpatioError as error:
                self._arm.held = False
                self.supervisor.stop(SafetyStopError(str(error)), guard.last)

    def _cool_down(self, supervisor: Supervisor) -> None:
        """Park on a thread that has the bus to itself, so that an emergency stop is still heard."""
        cause = supervisor.guard.stopped

        def on_tick() -> None:
            if self.stop_cause is not cause and self.stop_cause is not None:
                raise self.stop_cause

        def work() -> None:
            self.get_logger().info(wind_down(self._arm, supervisor.guard, on_tick)[1])
            self.stop_cause = supervisor.guard.stopped

        self._parking = threading.Thread(target=work)
        self.stop_cause = cause
        self._parking.start()

    @property
    def busy(self) -> bool:
        return self._parking is not None and self._parking.is_alive()

    def destroy_node(self) -> None:
        try:
            if self._parking:
                self._parking.join()
            if self._arm.engaged and self.supervisor:
                self.get_logger().info(wind_down(self._arm, self.supervisor.guard)[1])
        finally:
            self._arm.close()
            super().destroy_node()
