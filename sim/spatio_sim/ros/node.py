"""The simulator node: MuJoCo in real time, as an SO-101 and its cameras."""

from __future__ import annotations

import numpy as np
from spatio_robot import SO101, JointState
from spatio_robot.ros.arm_node import GuardedArmNode

from spatio_sim.ros.table import SimulatedTable

_LONGEST_STEP = 0.1


class SimulatorNode(GuardedArmNode):
    def __init__(self) -> None:
        super().__init__("simulator")
        self._table = SimulatedTable(self, SO101, self.start_afresh)
        self.serve(SO101)

    def measure(self) -> JointState:
        return JointState(self._table.world.joints, self._table.elapsed)

    def drive(self, target: np.ndarray, following: bool) -> None:
        self._table.step(lambda _: target, _LONGEST_STEP)
        self._table.publish_joints(SO101.joints, self._table.world.joints)

    def destroy_node(self) -> None:
        self._table.close()
        super().destroy_node()
