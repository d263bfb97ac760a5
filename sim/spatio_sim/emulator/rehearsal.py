"""The real arm's procedures, run on the emulator."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation
from spatio_robot import SO101, Camera, Mount, Pose, SpatioError
from spatio_robot.calibration.cameras import for_the_arm
from spatio_robot.calibration.file import Calibration
from spatio_robot.calibration.procedure import Result, calibrate
from spatio_robot.calibration.wrist_procedure import calibrate_wrist
from spatio_robot.drivers.so101.driver import SO101Arm
from spatio_robot.drivers.webcam import Webcam

from spatio_sim.emulator.operator import EmulatedOperator, calibration_layout
from spatio_sim.emulator.rig import Rig
from spatio_sim.emulator.servos import Flaws
from spatio_sim.world.layout import Layout
from spatio_sim.world.wrist import wrist_camera

_FLAW_STREAM, _MOUNT_STREAM = 3, 8


def flawed(layout: Layout, seed: int) -> tuple[Layout, Flaws]:
    """Return the layout with barrel distortion in its lens, and random offsets and backlash."""
    rng = np.random.default_rng([seed, _FLAW_STREAM])
    lens = replace(layout.camera, distortion=(rng.uniform(-0.15, -0.03), 0.0, 0.0, 0.0, 0.0))
    return replace(layout, camera=lens), Flaws.sample(rng)


def flawed_wrist(seed: int) -> Camera:
    """Return a wrist camera with barrel distortion, up to 8 mm and 6 degrees off on each axis."""
    rng, camera = np.random.default_rng([seed, _MOUNT_STREAM]), wrist_camera(SO101)
    assert camera.mount is not None
    turn = Rotation.from_rotvec(np.radians(rng.uniform(-6, 6, 3)))
    pose = camera.mount.link_from_camera @ Pose(turn.as_matrix(), rng.uniform(-0.008, 0.008, 3))
    distortion = (rng.uniform(-0.1, -0.03), 0.0, 0.0, 0.0, 0.0)
    return replace(camera, distortion=distortion, mount=Mount(camera.mount.link, pose))


@contextmanager
def connected(rig: Rig, calibration: Calibration | None) -> Iterator[tuple[SO101Arm, Webcam]]:
    """Yield the real driver, connected to the rig's port, and the rig's fixed webcam."""
    with closing(SO101Arm(rig.line.port, str(rig.ranges_file), calibration, rig)) as arm:
        yield arm, Webcam(rig.camera, rig)


@contextmanager
def connected_to_all(
    rig: Rig, known: Sequence[Calibration]
) -> Iterator[tuple[SO101Arm, list[tuple[Webcam, Camera]]]]:
    """Yield the real driver, and for each calibration the rig's fixed camera or its wrist camera."""
    cameras = [one.camera for one in known]
    devices = [rig.wrist_camera if camera.mount else rig.camera for camera in cameras]
    if len(set(devices)) < len(devices):
        raise SpatioError("The emulator has one fixed camera and one on the wrist, and no more.")
    webcams = [Webcam(device, rig) for device in devices]
    arm = SO101Arm(rig.line.port, str(rig.ranges_file), for_the_arm(known), rig, cameras)
    with closing(arm):
        yield arm, list(zip(webcams, cameras, strict=True))


def rehearse_calibration(
    layout: Layout, flaws: Flaws, seed: int, lens: Camera | None = None
) -> Result:
    with closing(Rig(calibration_layout(layout), flaws)) as rig, connected(rig, None) as devices:
        return calibrate(*devices, EmulatedOperator(rig, np.random.default_rng(seed)), lens)


def rehearse_wrist_calibration(
    layout: Layout,
    flaws: Flaws,
    wrist: Camera,
    seed: int,
    lens: Camera | None = None,
    known: Calibration | None = None,
) -> Result:
    """Run the wrist camera's calibration on the emulator.

    ``wrist`` is the true camera that is to be found, and ``known`` gives joint offsets to keep.
    """
    with (
        closing(Rig(calibration_layout(layout), flaws, wrist=wrist)) as rig,
        connected(rig, known) as (arm, _),
    ):
        operator = EmulatedOperator(rig, np.random.default_rng(seed))
        webcam = Webcam(rig.wrist_camera, rig)
        return calibrate_wrist(arm, webcam, operator, lens, known.joint_offsets if known else None)
