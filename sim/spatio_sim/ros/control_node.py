"""Any described arm in MuJoCo, behind emulated ros2_control controllers. The arm node drives it."""

from __future__ import annotations

from functools import partial

import numpy as np
from rclpy.node import Node
from spatio_robot import CONTROL_PERIOD, SpatioError, load_arm
from spatio_robot.ros.arm_parameters import arm_name, driver_names, renamings
from spatio_robot.ros.optional import control_actions, say_what_is_missing
from spatio_robot.ros.parameters import parameter
from spatio_robot.ros.plumbing import wall_timer

from spatio_sim.emulator.trajectory_controller import LateReadings, TrajectoryController
from spatio_sim.ros.controllers import EmulatedGripperController, EmulatedTrajectoryController
from spatio_sim.ros.table import SimulatedTable

_GRIPPERS = ("GripperCommand", "ParallelGripperCommand", "JointTrajectory")
_STROKE_SECONDS = 0.8
_LONGEST_STEP = 1.0  # A real controller keeps time, however busy this machine is.


class ControlSimulatorNode(Node):
    """Simulates an arm and its controllers. Like a real controller, it has no guard."""

    def __init__(self) -> None:
        super().__init__("simulator")
        arm = load_arm(arm_name(self))
        self._names = driver_names(arm, renamings(self))
        topic = parameter(
            self, "controller", "controller/joint_trajectory", "The arm controller's command topic."
        )
        gripper = parameter(
            self,
            "gripper",
            "",
            "The gripper's action or topic. Empty puts it in the arm's controller.",
        )
        kind = parameter(self, "gripper_type", _GRIPPERS[0], f"One of {', '.join(_GRIPPERS)}.")
        if kind not in _GRIPPERS:
            raise SpatioError(f"gripper_type must be one of {', '.join(_GRIPPERS)}, not {kind!r}.")
        from_desired = parameter(
            self, "interpolate_from_desired_state", False, "As in joint_trajectory_controller."
        )
        speed = parameter(self, "speed_scaling", 1.0, "The share of full speed, as on a pendant.")
        path_tolerance = parameter(
            self, "path_tolerance", 0.2, "Radians off its path at which a goal is aborted."
        )
        self._table, self._readings = SimulatedTable(self, arm, self._hold), LateReadings()

        def trajectory_controller(name: str, own: slice) -> EmulatedTrajectoryController:
            measure = partial(self._measure, own)
            controller = TrajectoryController(self._names[own], measure()[1], from_desired, speed)
            # The gripper stalls by design.
            tolerance = path_tolerance if own.stop else np.inf
            return EmulatedTrajectoryController(self, name, controller, measure, tolerance)

        self._controllers: list[EmulatedTrajectoryController | EmulatedGripperController] = [
            trajectory_controller(topic, slice(-1 if gripper else None))
        ]
        if gripper and kind != "JointTrajectory" and hasattr(control_actions, kind):
            stroke = abs(arm.gripper.open - arm.gripper.closed) / _STROKE_SECONDS
            measure = partial(self._measure, slice(-1, None))
            self._controllers.append(
                EmulatedGripperController(self, gripper, kind, stroke, measure)
            )
        elif gripper:
            self._controllers.append(trajectory_controller(gripper, slice(-1, None)))
        say_what_is_missing(self, control_msgs="actions, so every controller takes a topic")
        wall_timer(self, CONTROL_PERIOD / 2, self._step)

    def _measure(self, own: slice) -> tuple[float, np.ndarray, np.ndarray]:
        world = self._table.world
        return self._table.elapsed, world.joints[own], world.joint_velocities[own]

    def _hold(self) -> None:
        self._readings = LateReadings()
        for controller in self._controllers:
            controller.hold()

    def _command(self, then: float) -> np.ndarray:
        return np.concatenate([controller.command(then) for controller in self._controllers])

    def _step(self) -> None:
        table = self._table
        table.step(self._command, _LONGEST_STEP)
        table.publish_joints(self._names, self._readings.report(table.world.joints, table.elapsed))

    def destroy_node(self) -> None:
        self._table.close()
        super().destroy_node()
