"""The simulator node: MuJoCo in real time, as an arm and a camera."""

from __future__ import annotations

import time
from pathlib import Path

import numpy as np
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState as JointStateMessage
from spatio_robot import SO101, JointState, SpatioError
from spatio_robot.geometry.camera_file import save_camera
from spatio_robot.ros.arm_node import GuardedArmNode
from spatio_robot.ros.camera_node import CameraPublisher
from spatio_robot.ros.messages import header, to_json, to_stamp
from spatio_robot.ros.plumbing import LATCHED, now, parameter, wall_timer
from std_msgs.msg import String
from std_srvs.srv import Trigger

from spatio_sim.demo import demo_episode
from spatio_sim.ros.painter import Painter
from spatio_sim.tasks.judges import describe_objects
from spatio_sim.world.world import World

_LONGEST_STEP = 0.1  # a machine that cannot keep up slows the world down instead


class SimulatorNode(GuardedArmNode):
    def __init__(self) -> None:
        super().__init__("simulator")
        self._task = parameter(
            self,
            "task",
            "",
            "A task of spatio bench sim, for that benchmark's tables. Empty is the studio.",
        )
        self._objects = parameter(
            self, "objects", "", 'What is on the studio\'s table, such as "red cube,bowl".'
        )
        self._seed = parameter(self, "seed", 0, "The first episode's seed.")
        self._calibration = parameter(
            self,
            "calibration",
            "",
            "Where to write the camera's calibration. It must be a new file.",
        )
        camera_rate = parameter(self, "camera_rate", 5.0, "Images a second.")
        if self._seed < 0:
            raise SpatioError(f"The parameter seed must be 0 or more, not {self._seed}.")
        if self._calibration and Path(self._calibration).exists():
            raise SpatioError(
                f"{self._calibration} exists, and the simulator would overwrite it. Name a new file."
            )
        self._camera = CameraPublisher(self)
        self._joint_states = self.create_publisher(JointStateMessage, "joint_states", 1)
        self._truth = self.create_publisher(String, "sim/truth", LATCHED)
        simulated = self.get_parameter("use_sim_time").value
        self._clock_topic = self.create_publisher(Clock, "/clock", 1) if simulated else None
        self._elapsed = 0.0
        self._set_table()
        self.serve(SO101)
        self.create_service(Trigger, "sim/next_episode", self._on_next_episode)
        wall_timer(self, 1 / camera_rate, self._publish_camera)

    def _set_table(self) -> None:
        self._episode = demo_episode(None, self._task or None, self._objects or None, self._seed)
        self._world = World(self._episode.layout)
        self._painter = Painter(self._world, self._camera)
        self._stepped_at = time.monotonic()
        if self._calibration:
            save_camera(Path(self._calibration), self._episode.layout.camera)
        self.get_logger().info(
            f"On the table: {', '.join(item.name for item in self._episode.layout.items)}"
        )

    def _on_next_episode(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._painter.close()
        self._seed += 1
        self._set_table()
        self.start_afresh()
        response.success, response.message = True, self._episode.instruction
        return response

    def _stamp(self) -> float:
        return self._elapsed if self._clock_topic else now(self)

    def measure(self) -> JointState:
        return JointState(self._world.joints, self._elapsed)

    def drive(self, target: np.ndarray, following: bool) -> None:
        before = self._world.time
        self._stepped_at = max(self._stepped_at, time.monotonic() - _LONGEST_STEP)
        self._world.step(target, time.monotonic() - self._stepped_at)
        self._stepped_at += self._world.time - before
        self._elapsed += self._world.time - before
        if self._clock_topic:
            self._clock_topic.publish(Clock(clock=to_stamp(self._elapsed)))
        self._joint_states.publish(
            JointStateMessage(
                header=header(self._stamp()),
                name=SO101.joints,
                position=self._world.joints.tolist(),
            )
        )

    def _publish_camera(self) -> None:
        world, task, stamp = self._world, self._episode.task, self._stamp()
        self._painter.publish(stamp)
        truth = {
            "seed": self._seed,
            "instruction": self._episode.instruction,
            "achieved": task and task.achieved(world),
        }
        self._truth.publish(to_json(stamp, {**truth, "objects": describe_objects(world)}))

    def destroy_node(self) -> None:
        self._painter.close()
        if self._calibration:
            Path(self._calibration).unlink(missing_ok=True)
        super().destroy_node()
