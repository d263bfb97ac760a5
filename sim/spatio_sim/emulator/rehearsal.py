"""The real arm's procedures, run on the emulator."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
from spatio_robot import Camera
from spatio_robot.calibration.file import Calibration
from spatio_robot.calibration.procedure import Result, calibrate
from spatio_robot.drivers.so101.driver import SO101Arm
from spatio_robot.drivers.webcam import Webcam

from spatio_sim.emulator.operator import EmulatedOperator, calibration_layout
from spatio_sim.emulator.rig import Rig
from spatio_sim.emulator.servos import Flaws
from spatio_sim.world.layout import Layout

_FLAW_STREAM = 3


def flawed(layout: Layout, seed: int) -> tuple[Layout, Flaws]:
    """The layout behind a lens with barrel distortion, and an arm with offsets and backlash."""
    rng = np.random.default_rng([seed, _FLAW_STREAM])
    lens = replace(layout.camera, distortion=(rng.uniform(-0.15, -0.03), 0.0, 0.0, 0.0, 0.0))
    return replace(layout, camera=lens), Flaws.sample(rng)


@contextmanager
def connected(rig: Rig, calibration: Calibration | None) -> Iterator[tuple[SO101Arm, Webcam]]:
    """The real driver on the rig's port."""
    with closing(SO101Arm(rig.line.port, str(rig.ranges_file), calibration, rig)) as arm:
        yield arm, Webcam(rig.camera, rig)


def rehearse_calibration(
    layout: Layout, flaws: Flaws, seed: int, lens: Camera | None = None
) -> Result:
    with closing(Rig(calibration_layout(layout), flaws)) as rig, connected(rig, None) as devices:
        return calibrate(*devices, EmulatedOperator(rig, np.random.default_rng(seed)), lens)
