"""A whole emulated set-up: the arm on its port, its webcams, and their clock."""

from __future__ import annotations

import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from spatio_robot import SO101, Camera
from spatio_robot.calibration.file import Calibration
from spatio_robot.model.camera_body import with_camera_body
from spatio_robot.utils.clock import Clock

from spatio_sim.emulator.line import Line
from spatio_sim.emulator.servos import Flaws, Servos
from spatio_sim.world.layout import Layout
from spatio_sim.world.world import World

FRAME_PERIOD = 0.2
_ASIDE = 1.8  # the base's angle at which a folded arm is clear of the objects
_SETTLING = 0.5


class Rig(Clock):
    """An emulated SO-101 with its cameras, which also serves as their clock.

    Its time is the simulator's, which passes only while a driver sleeps on this clock. With
    ``real_time`` a sleep takes real time too. ``ranges_file`` is its LeRobot calibration.
    ``camera`` is the layout's fixed one. Given a ``wrist`` camera, the arm carries
    ``wrist_camera``.
    """

    def __init__(
        self,
        layout: Layout,
        flaws: Flaws | None = None,
        seed: int = 0,
        real_time: bool = False,
        wrist: Camera | None = None,
    ) -> None:
        assert SO101.rest is not None
        self.flaws, self._real_time = flaws or Flaws(), real_time
        arm = with_camera_body(layout.arm, wrist.mount) if wrist and wrist.mount else layout.arm
        self.world = World(replace(layout, arm=arm, joints=(_ASIDE, *SO101.rest[1:])))
        self.servos = Servos(self.world, self.flaws)
        self.servos.run(_SETTLING)
        self.line = Line(self.servos, lambda: self.world.time, seed)
        self.camera = EmulatedCamera(self, layout.camera)
        self.wrist_camera = EmulatedCamera(self, wrist) if wrist else None
        self.on_step: Callable[[], None] = lambda: None
        self._folder = tempfile.TemporaryDirectory(prefix="spatio-rehearsal-")
        self.ranges_file = Path(self._folder.name, "rehearsal.json")
        self.ranges_file.write_text(json.dumps(self.servos.lerobot_calibration(), indent=4))
        self._epoch = time.monotonic() - self.world.time

    def true_calibration(self) -> Calibration:
        """Return what a flawless ``spatio arm calibrate-camera`` would find."""
        return Calibration(self.world.layout.camera, self.flaws.offsets)

    def pose_by_hand(self, joints: np.ndarray) -> None:
        """Put the limp arm in a pose, from which it falls as soon as time passes."""
        world = self.world
        with self.line.lock:
            world.data.qpos[world.kinematics.addresses] = joints
            world.data.qvel[world.kinematics.addresses] = 0
            self.servos.run(world.model.opt.timestep)

    def now(self) -> float:
        with self.line.lock:
            return self.world.time + self.line.lost_seconds

    def sleep_until(self, moment: float) -> None:
        with self.line.lock:
            self.line.pump()
            seconds = max(moment, self.now()) - self.world.time
            self.line.lost_seconds = 0.0
            # Rounded up, as a real sleep never returns early.
            step = self.world.model.opt.timestep
            self.servos.run(step * np.ceil(seconds / step - 1e-6))
        self.on_step()
        if self._real_time:
            ahead = self._epoch + self.world.time - time.monotonic()
            time.sleep(max(0.0, ahead))
            self._epoch -= min(0.0, ahead + FRAME_PERIOD)

    def close(self) -> None:
        self.line.unplug()
        self.world.close()
        self._folder.cleanup()


class EmulatedCamera:
    """A stand-in for a LeRobot camera, which renders through ``lens``, distortion included."""

    def __init__(self, rig: Rig, lens: Camera) -> None:
        self._rig, self.lens = rig, lens
        self._frame, self._taken_at = np.empty(0), -np.inf
        self.frozen = False
        self.oversampling = 1  # above 1, edges are smooth to a fraction of a pixel

    def read_latest(self, max_age_ms: int = 500) -> np.ndarray:
        world = self._rig.world
        if not self.frozen and world.time - self._taken_at >= FRAME_PERIOD:
            self._frame, self._taken_at = self._photograph(world, self.lens), world.time
        return self._frame

    def _photograph(self, world: World, lens: Camera) -> np.ndarray:
        fine = lens.resized(self.oversampling * lens.width, self.oversampling * lens.height)
        rgb = cv2.resize(
            world.render(fine)[0], (lens.width, lens.height), interpolation=cv2.INTER_AREA
        )
        image = world.expose(lens.distort(rgb))
        # Even in the studio, no two of a sensor's pictures are the same.
        image[0] ^= np.random.default_rng(round(world.time * 1000)).integers(
            2, size=image[0].shape, dtype=np.uint8
        )
        return image

    def disconnect(self) -> None:
        self._frame = np.empty(0)
