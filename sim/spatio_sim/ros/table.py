"""The simulated table that a simulator node runs in real time, with its cameras and its truth."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from spatio_robot import CONTROL_PERIOD, ArmDescription, SpatioError
from spatio_robot.geometry.camera_file import save_camera
from spatio_robot.ros.camera_names import FIXED, WRIST
from spatio_robot.ros.messages import header, to_json, to_stamp
from spatio_robot.ros.parameters import parameter
from spatio_robot.ros.plumbing import LATCHED, now, wall_timer
from std_msgs.msg import String
from std_srvs.srv import Trigger

from spatio_sim.demo import demo_episode
from spatio_sim.ros.painter import Painter, camera_publishers, simulated_camera
from spatio_sim.tasks.judges import describe_objects
from spatio_sim.world.world import World


class SimulatedTable:
    """A world that runs in real time, and publishes its joints, cameras and truth.

    ``on_new_episode`` is called once ``world`` has been replaced. ``elapsed`` keeps counting across
    episodes.
    """

    def __init__(self, node: Node, arm: ArmDescription, on_new_episode: Callable[[], None]) -> None:
        self._node, self._arm, self._on_new_episode = node, arm, on_new_episode
        self._task = parameter(
            node,
            "task",
            "",
            "A task of spatio bench sim, for that benchmark's tables. Empty is the studio.",
        )
        self._objects = parameter(
            node, "objects", "", 'What is on the studio\'s table, such as "red cube,bowl".'
        )
        self._seed = parameter(node, "seed", 0, "The first episode's seed.")
        files = {
            name: parameter(
                node, key, "", f"Where to write the {name} camera's calibration, as a new file."
            )
            for name, key in ((FIXED, "calibration"), (WRIST, "wrist_calibration"))
        }
        self._files = {name: Path(file) for name, file in files.items() if file}
        camera_rate = parameter(node, "camera_rate", 5.0, "Images a second.")
        if self._seed < 0:
            raise SpatioError(f"The parameter seed must be 0 or more, not {self._seed}.")
        if taken := next(filter(Path.exists, self._files.values()), None):
            raise SpatioError(
                f"{taken} exists, and the simulator would overwrite it. Name a new file."
            )
        if len({file.resolve() for file in self._files.values()}) < len(self._files):
            raise SpatioError("calibration and wrist_calibration must name different files.")
        self._cameras = camera_publishers(node)
        self._joint_states = node.create_publisher(JointState, "joint_states", 1)
        self._truth = node.create_publisher(String, "sim/truth", LATCHED)
        simulated = node.get_parameter("use_sim_time").value
        self._clock = node.create_publisher(Clock, "/clock", 1) if simulated else None
        self.elapsed = 0.0
        self._lay()
        node.create_service(Trigger, "sim/next_episode", self._on_next_episode)
        wall_timer(node, 1 / camera_rate, self._publish_camera)

    def _lay(self) -> None:
        self._episode = demo_episode(
            None, self._task or None, self._objects or None, self._seed, arm=self._arm
        )
        layout = self._episode.layout
        self.world = World(layout)
        self._painter = Painter(self.world, self._cameras, layout)
        self._stepped_at = time.monotonic()
        for name, file in self._files.items():
            save_camera(file, simulated_camera(layout, name))
        names = ", ".join(item.name for item in layout.items)
        self._node.get_logger().info(f"On the table: {names}")

    def _on_next_episode(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._painter.close()
        self._seed += 1
        self._lay()
        self._on_new_episode()
        response.success, response.message = True, self._episode.instruction
        return response

    def _stamp(self) -> float:
        return self.elapsed if self._clock else now(self._node)

    def step(self, command: Callable[[float], np.ndarray], most: float) -> None:
        """Catch up with real time. ``command`` gives the servos' goal for a moment of ``elapsed``.

        A machine that is over ``most`` seconds behind slows the world down instead.
        """
        until = time.monotonic()
        self._stepped_at = max(self._stepped_at, until - most)
        for left in range(math.ceil((until - self._stepped_at) / CONTROL_PERIOD), 0, -1):
            before, duration = self.world.time, (until - self._stepped_at) / left
            self.world.step(command(self.elapsed + duration), duration)
            self._stepped_at += self.world.time - before
            self.elapsed += self.world.time - before
        if self._clock:
            self._clock.publish(Clock(clock=to_stamp(self.elapsed)))

    def publish_joints(self, names: Sequence[str], positions: np.ndarray) -> None:
        self._joint_states.publish(
            JointState(header=header(self._stamp()), name=names, position=positions.tolist())
        )

    def _publish_camera(self) -> None:
        world, task, stamp = self.world, self._episode.task, self._stamp()
        self._painter.publish(stamp)
        truth = {
            "seed": self._seed,
            "instruction": self._episode.instruction,
            "achieved": task and task.achieved(world),
        }
        self._truth.publish(to_json(stamp, {**truth, "objects": describe_objects(world)}))

    def close(self) -> None:
        self._painter.close()
        for file in self._files.values():
            file.unlink(missing_ok=True)
