"""The SO-101's node on the emulated bus, which this process serves in real time."""

import threading
import time
from contextlib import closing

import numpy as np
import pytest
from spatio_robot import SO101
from spatio_robot.calibration.file import save_calibration
from spatio_robot.ros.messages import to_trajectory
from spatio_sim.demo import demo_episode
from spatio_sim.emulator import servos as registers
from spatio_sim.emulator.rig import Rig
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

pytest.importorskip("lerobot", reason="LeRobot needs Python 3.12")


@pytest.fixture
def rig():
    with closing(Rig(demo_episode(None, None, "red cube", 0).layout, real_time=True)) as rig:
        over = threading.Event()

        def serve():
            while not over.is_set():
                rig.sleep_until(rig.now() + 0.01)

        thread = threading.Thread(target=serve)
        thread.start()
        yield rig
        over.set()
        thread.join()


def test_it_powers_up_at_a_command_and_parks_when_hot_unless_it_is_stopped(rig, stack, tmp_path):
    def torque():
        return rig.servos.all(registers.TORQUE_ENABLE)

    save_calibration(tmp_path / "arm.yaml", rig.true_calibration())
    stack.listen("arm_status", String)
    files = {"id": str(rig.ranges_file), "calibration": str(tmp_path / "arm.yaml")}
    stack.start("so101", port=rig.line.port, **files)
    stack.first("arm_status", lambda status: status["state"] == "holding")
    assert not torque().any()

    commands, start = stack.publisher("joint_trajectory", JointTrajectory), rig.world.joints
    goal = np.array([start[0], *SO101.home[1:]])
    for share in [*np.linspace(0, 1, 60), *[1] * 15]:
        commands.publish(to_trajectory(SO101.joints, start + share * (goal - start), 0, 0.03))
        time.sleep(1 / 30)
    assert torque().all() and np.abs(rig.world.joints - goal).max() < 0.05, stack.logs()

    rig.servos.set(1, registers.STATUS, registers.OVERHEAT)
    stack.next("arm_status", lambda status: "shoulder_lift is overheating" in status["reason"])
    stack.wait_for(lambda: rig.world.joints[2] > goal[2] + 0.15)
    assert stack.call("estop").success
    time.sleep(0.7)
    held = rig.world.joints
    time.sleep(1)
    assert torque().all() and np.abs(rig.world.joints - held).max() < 0.01 and held[2] < 1.2

    assert stack.call("reset").success
    stack.wait_for(lambda: not torque().any())
    assert rig.world.joints[2] > 1.4
    assert stack.interrupt() == {"so101": 0}
