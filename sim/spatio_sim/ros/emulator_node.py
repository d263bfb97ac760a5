"""The emulated SO-101 and its cameras in real time, for rehearsing ``arm.launch.py``."""

from __future__ import annotations

import time
from dataclasses import replace
from pathlib import Path

from rclpy.node import Node
from spatio_robot import CONTROL_PERIOD, SpatioError
from spatio_robot.calibration.file import save_calibration
from spatio_robot.ros.camera_names import WRIST
from spatio_robot.ros.messages import to_json
from spatio_robot.ros.parameters import parameter
from spatio_robot.ros.plumbing import LATCHED, now, wall_timer
from std_msgs.msg import String

from spatio_sim.demo import demo_episode
from spatio_sim.emulator.rig import FRAME_PERIOD, Rig
from spatio_sim.emulator.servos import TORQUE_ENABLE
from spatio_sim.ros.painter import Painter, camera_publishers, simulated_camera
from spatio_sim.tasks.judges import describe_objects

_LONGEST_STEP = 0.1
_PARKING_SECONDS = 12.0


class EmulatorNode(Node):
    """The emulator's node, which makes the files that the driver needs in its ``folder``.

    They are ``port``, ``ranges.json`` and ``calibration.yaml``, and with a wrist camera
    ``wrist_calibration.yaml``.
    """

    def __init__(self) -> None:
        super().__init__("emulator")
        folder = parameter(
            self, "folder", "", "An empty folder, for the port and the calibrations."
        )
        objects = parameter(self, "objects", "", 'What is on the table, such as "red cube,bowl".')
        self._folder = Path(folder)
        if not (folder and self._folder.is_dir()) or any(self._folder.iterdir()):
            raise SpatioError(f"The parameter folder must name an empty folder, not {folder!r}.")
        cameras = camera_publishers(self)
        layout = demo_episode(None, None, objects or None, 0).layout
        wrist = simulated_camera(layout, WRIST) if WRIST in cameras else None
        self._rig = Rig(layout, wrist=wrist)
        true = self._rig.true_calibration()
        save_calibration(self._folder / "calibration.yaml", true)
        (self._folder / "ranges.json").symlink_to(self._rig.ranges_file)
        if wrist:
            save_calibration(self._folder / "wrist_calibration.yaml", replace(true, camera=wrist))
        self._painter = Painter(self._rig.world, cameras, layout)
        (self._folder / "port").symlink_to(self._rig.line.port)
        self._truth = self.create_publisher(String, "sim/truth", LATCHED)
        self._stepped_at = now(self)
        wall_timer(self, CONTROL_PERIOD / 2, self._step)
        wall_timer(self, FRAME_PERIOD, self._publish)
        self.get_logger().info("The emulated arm is ready.")

    def _step(self) -> None:
        elapsed, self._stepped_at = now(self) - self._stepped_at, now(self)
        self._rig.sleep_until(self._rig.now() + min(elapsed, _LONGEST_STEP))

    def _publish(self) -> None:
        world, stamp = self._rig.world, now(self)
        self._painter.publish(stamp)
        self._truth.publish(to_json(stamp, {"objects": describe_objects(world)}))

    def destroy_node(self) -> None:
        # The driver was interrupted at the same moment, and needs its servos in order to park.
        deadline = self._rig.now() + _PARKING_SECONDS
        while self._rig.servos.all(TORQUE_ENABLE).any() and self._rig.now() < deadline:
            self._step()
            time.sleep(CONTROL_PERIOD / 4)
        time.sleep(0.5)
        self._painter.close()
        self._rig.close()
        for name in ("port", "ranges.json", "calibration.yaml", "wrist_calibration.yaml"):
            (self._folder / name).unlink(missing_ok=True)
        super().destroy_node()
