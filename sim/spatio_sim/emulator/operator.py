"""The person's part in a rehearsed calibration: handling the board, the card and the limp arm."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import replace

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation
from spatio_robot import Pose
from spatio_robot.calibration import sheets
from spatio_robot.calibration.hand_eye import tool_from_card

from spatio_sim.emulator.rig import Rig
from spatio_sim.world.layout import Layout, Sheet

_OUT_OF_SIGHT = Pose(np.eye(3), np.array([0, 0, -5.0]))
_BOARD, _CARD = 0, 1
_TOUCH_SLIP, _TOUCH_TURN = 0.001, np.radians(2)  # standard deviations


def calibration_layout(layout: Layout) -> Layout:
    """Return the same room and camera, with a cleared table and the two printed sheets."""
    prints = (sheets.board_image(), sheets.marker_image())
    return replace(
        layout, items=(), sheets=tuple(Sheet(image, sheets.PIXELS_PER_METRE) for image in prints)
    )


class EmulatedOperator:
    """Plays the person's part in a calibration.

    The card is not gripped by physics. It follows the gripper, at an offset that the calibration is
    not told.
    """

    def __init__(self, rig: Rig, rng: np.random.Generator) -> None:
        self._rig, self._rng, self._views = rig, rng, itertools.count()
        self.tool_from_card: Pose | None = None
        self._board, self._folded = _OUT_OF_SIGHT, rig.world.joints
        (rig.wrist_camera or rig.camera).oversampling = 2
        rig.on_step = self._carry_card

    def _place(self, sheet: int, pose: Pose) -> None:
        world = self._rig.world
        with self._rig.line.lock:
            world.data.mocap_pos[sheet] = pose.translation
            world.data.mocap_quat[sheet] = np.roll(pose.quaternion_xyzw, 1)
            mujoco.mj_kinematics(world.model, world.data)

    def show_board(self) -> None:
        camera, rng = self._rig.world.layout.camera, self._rng
        turn = 2.4 * next(self._views)
        pixel = (0.5 + 0.22 * np.array([np.cos(turn), np.sin(turn)])) * [
            camera.width,
            camera.height,
        ]
        distance = rng.uniform(0.38, 0.48) * camera.fx / camera.width
        lean = rng.uniform(0, 2 * np.pi)
        tilt = Rotation.from_rotvec(
            rng.uniform(0.3, 0.6) * np.array([np.cos(lean), np.sin(lean), 0])
        )
        facing = tilt * Rotation.from_euler("xz", [np.pi, rng.uniform(-0.4, 0.4)])
        pose = camera.pose @ Pose(facing.as_matrix(), distance * camera.rays(pixel))
        if pose.translation[2] < 0.12:
            # Nearer, so that it is not in the table.
            eye = camera.pose.translation
            share = (eye[2] - 0.12) / (eye[2] - pose.translation[2])
            pose = Pose(pose.rotation, eye + share * (pose.translation - eye))
        self._place(_BOARD, pose)

    def lay_board(self) -> None:
        x, y, turn = self._rng.uniform([0.2, -0.04, 1.3], [0.24, 0.02, 1.8])
        self._place(
            _BOARD, Pose(Rotation.from_euler("z", turn).as_matrix(), np.array([x, y, 5e-4]))
        )

    def clear_table(self) -> None:
        self._place(_BOARD, _OUT_OF_SIGHT)

    def load_card(self, wait: Callable[[], None]) -> None:
        *slide, turn = self._rng.uniform([-0.006, -0.006, -0.15], [0.006, 0.006, 0.15])
        self.tool_from_card = tool_from_card(slide, turn)

    def unload_card(self, wait: Callable[[], None]) -> None:
        self.tool_from_card = None
        self._place(_CARD, _OUT_OF_SIGHT)

    def fix_board(self) -> None:
        x, y, turn = self._rng.uniform([0.26, -0.02, -1.7], [0.3, 0.02, -1.45])
        self._board = Pose(Rotation.from_euler("z", turn).as_matrix(), np.array([x, y, 5e-4]))
        self._place(_BOARD, self._board)

    def touch_board(self) -> None:
        """Stand the fingertips on the board, missing the corners as a careful person would."""
        kinematics, rng = self._rig.world.kinematics, self._rng
        arm, turn = kinematics.description, rng.normal(0, _TOUCH_TURN)
        place = [*rng.normal(0, _TOUCH_SLIP, 2), arm.gripper.tip_length]
        tool = self._board @ Pose(
            Rotation.from_euler("z", turn).as_matrix(), np.add(sheets.TOUCHED_CORNER, place)
        )
        start = kinematics.facing(kinematics.bearing(tool.translation), arm.ready)
        joints = kinematics.solve(tool, start)
        assert joints is not None
        self._rig.pose_by_hand(joints)

    def fold_arm(self) -> None:
        self._rig.pose_by_hand(self._folded)

    def _carry_card(self) -> None:
        if self.tool_from_card is not None:
            tool = self._rig.world.data.site("tool")
            self._place(_CARD, Pose(tool.xmat, tool.xpos) @ self.tool_from_card)
