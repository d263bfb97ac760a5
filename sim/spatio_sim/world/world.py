"""One simulated table: physics, the robot's own senses, and the truth for labels and scoring."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation
from spatio_robot import Camera, Pose
from spatio_robot.model.kinematics import TOOL_SITE

from spatio_sim.rendering.renderer import Renderer, Sensor, sense_depth
from spatio_sim.world.arms import kinematics_of
from spatio_sim.world.builder import build_model
from spatio_sim.world.catalogue import Item
from spatio_sim.world.hand import Hand
from spatio_sim.world.layout import Layout
from spatio_sim.world.objects.measure import heading_of
from spatio_sim.world.room import HIDDEN_GROUP

_DRAWN_GROUPS = (np.arange(6) < HIDDEN_GROUP).astype(np.uint8)
_HISTORY, _HISTORY_PERIOD = 20_000, 0.25  # entries, and seconds between them


class World:
    """The MuJoCo world of one layout. Items are named by their index in ``layout.items``."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.kinematics = layout, kinematics_of(layout.arm)
        self.model = build_model(layout)
        self.data, self._twin = mujoco.MjData(self.model), mujoco.MjData(self.model)
        self._bodies = [self.model.body(f"item{index}").id for index in range(len(layout.items))]
        self._renderer: Renderer | None = None
        self._sensor = Sensor(0.8, 4.0, 1.1) if layout.workshop else Sensor()
        if layout.style is not None and not layout.workshop:
            self._sensor = Sensor.sample(np.random.default_rng([layout.style, 1]))
        self._clutter = [self.model.geom(f"clutter{n}").id for n in range(len(layout.clutter))]
        self.restart(layout.joints)

    def restart(self, joints: Sequence[float] | np.ndarray) -> None:
        """Put the items back as they were laid out, and the arm in this pose."""
        mujoco.mj_resetData(self.model, self.data)
        whole = self.kinematics.configuration(joints)
        self.data.qpos[: len(whole)], self.data.ctrl[:] = whole, joints
        self._torques = np.zeros(self.model.nu)
        self.has_hit_clutter = False
        # The time and the positions of every joint, a few times a second, for judging a sequence.
        self.history = deque([(0.0, self.data.qpos.copy())], maxlen=_HISTORY)
        self._hand = None if self.layout.hand is None else Hand(self, self.layout.hand)
        mujoco.mj_forward(self.model, self.data)

    @property
    def time(self) -> float:
        return float(self.data.time)

    @property
    def joints(self) -> np.ndarray:
        return self.data.qpos[self.kinematics.addresses]

    @property
    def joint_velocities(self) -> np.ndarray:
        # The arm's joints come first, and each has one position and one velocity.
        return self.data.qvel[self.kinematics.addresses]

    @property
    def load(self) -> np.ndarray:
        """Each motor's share of its full torque over the last step. A gripper stalls by design, and reads 0."""
        efforts = self.kinematics.efforts
        load = np.divide(self._torques, efforts, out=np.zeros(len(efforts)), where=efforts > 0)
        return np.append(load[:-1], 0)

    def step(self, target: np.ndarray, duration: float) -> None:
        """Drive the servos towards ``target`` (radians) for ``duration`` seconds."""
        steps = max(1, round(duration / self.model.opt.timestep))
        if self._hand:
            self._hand.watch()
        self._torques[:] = 0
        # Servos ramp to a new goal. A jump would make these stiff ones hammer at each command.
        for goal in np.linspace(self.data.ctrl.copy(), target, steps + 1)[1:]:
            self.data.ctrl[:] = goal
            if self._hand:
                self._hand.push()
            mujoco.mj_step(self.model, self.data)
            self._torques += self.data.actuator_force / steps
        if self.time >= self.history[-1][0] + _HISTORY_PERIOD:
            self.history.append((self.time, self.data.qpos.copy()))
        if self._clutter and not self.has_hit_clutter:
            self.has_hit_clutter = not set(self._clutter).isdisjoint(self.data.contact.geom.flat)

    @contextmanager
    def rewound(self, qpos: np.ndarray) -> Iterator[None]:
        """Show the world at ``qpos``, an entry of its ``history``, until the context ends."""
        now, self.data = self.data, self._past
        try:
            self.data.qpos[:] = qpos
            mujoco.mj_kinematics(self.model, self.data)
            yield
        finally:
            self.data = now

    @cached_property
    def _past(self) -> mujoco.MjData:
        return mujoco.MjData(self.model)

    def render(self, camera: Camera | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return flawless RGB and true depth in metres, from the robot's camera or another."""
        if self._renderer is None:
            self._renderer = Renderer(self.model)
        placed = self.kinematics.placed(camera or self.layout.camera, self.joints)
        return self._renderer.render(self.data, placed)

    def expose(self, rgb: np.ndarray) -> np.ndarray:
        """Add the camera's blur and noise, which depend on the layout and the time alone."""
        rng = np.random.default_rng([self.layout.style or 0, round(self.time * 1000)])
        if self.layout.light != 1:
            rgb = (rgb * np.float32(self.layout.light)).astype(np.uint8)
        return self._sensor.expose(rgb, rng)

    def photograph(self, camera: Camera | None = None) -> np.ndarray:
        """Return what the robot's camera, or another, delivers: (H, W, 3) uint8 RGB."""
        return self.expose(self.render(camera)[0])

    def capture(self, camera: Camera | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return what a depth camera delivers: RGB, and (H, W) metres with noise and holes."""
        rgb, depth = self.render(camera)
        rng = np.random.default_rng([self.layout.style or 0, round(self.time * 1000), 1])
        return self.expose(rgb), sense_depth(depth, rng)

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
            self._renderer = None

    def pose_of(self, index: int) -> Pose:
        """Return the item's present pose, ``base_from_item``."""
        body = self._bodies[index]
        return Pose(self.data.xmat[body], self.data.xpos[body])

    def item_positions(self) -> np.ndarray:
        """Return the items' (N, 3) centres in the base frame, in metres."""
        return self.data.xpos[self._bodies]

    def item(self, index: int) -> Item:
        """Return the item where it is now. A plain shape's yaw is that of its most level axis."""
        pose, item = self.pose_of(index), self.layout.items[index]
        if item.asset:
            return _boxed(item, item.asset.outline, pose)
        x, y, z = pose.translation
        axis = pose.rotation[:, np.argmin(np.abs(pose.rotation[2]).round(2))]
        return replace(item, position=(x, y, z), yaw=np.arctan2(axis[1], axis[0]))

    def move_item(self, index: int, pose: Pose) -> None:
        """Teleport an item, to set a scene up. It must not be used during an episode."""
        start = self.model.jnt_qposadr[self.model.body_jntadr[self._bodies[index]]]
        self.data.qpos[start : start + 7] = [*pose.translation, *np.roll(pose.quaternion_xyzw, 1)]
        mujoco.mj_forward(self.model, self.data)

    def speed_of(self, index: int) -> float:
        """Return the item's linear speed, in metres a second."""
        start = self.model.body_dofadr[self._bodies[index]]
        return float(np.linalg.norm(self.data.qvel[start : start + 3]))

    def contacts_of(self, index: int) -> dict[int | str, float]:
        """Return the penetration in metres of everything that touches the item.

        The keys are another item's index, "arm" or "table".
        """
        # A body at rest sleeps, and has no contacts. So they are found in a twin that is never stepped.
        self._twin.qpos[:] = self.data.qpos
        mujoco.mj_kinematics(self.model, self._twin)
        mujoco.mj_collision(self.model, self._twin)
        contacts = self._twin.contact
        roots = self.model.body_rootid[self.model.geom_bodyid[contacts.geom]]
        names: dict[int, int | str] = {body: number for number, body in enumerate(self._bodies)}
        names[self.model.body_rootid[self.model.site(TOOL_SITE).bodyid[0]]] = "arm"
        depths: dict[int | str, float] = {}
        for row, side in np.argwhere(roots == self._bodies[index]):
            name = names.get(roots[row, 1 - side], "table")
            depths[name] = max(depths.get(name, 0.0), -float(contacts.dist[row]))
        return depths

    def visible_share(self, index: int, camera: Camera | None = None) -> float:
        """Return roughly the share of the item that the robot's camera, or another, sees."""
        item, camera = self.layout.items[index], camera or self.layout.camera
        signs = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
        points = 0.26 * signs * [item.width, item.width, item.height]
        if item.asset:
            points = item.asset.probes
        elif item.hollow:
            points[:, 2] = item.floor - item.height / 2
            points[::2, :2] /= 2
        points = self.pose_of(index).apply(points)
        framed = camera.contains(camera.project(camera.pose.inverse().apply(points)))
        eye, hit, seen = camera.pose.translation.copy(), np.zeros(1, np.int32), 0
        for point in points[framed]:
            mujoco.mj_ray(self.model, self.data, eye, point - eye, _DRAWN_GROUPS, 1, -1, hit)
            seen += int(self.model.geom_bodyid[hit[0]] == self._bodies[index])
        return seen / len(points)


def _boxed(item: Item, outline: np.ndarray, pose: Pose) -> Item:
    """Return the item in the upright box round its (N, 3) outline, however it has fallen."""
    yaw = np.arctan2(pose.rotation[1, 0], pose.rotation[0, 0])
    turn = Rotation.from_euler("z", yaw)
    points = pose.apply(outline)
    yaw += heading_of(turn.apply(points, inverse=True))
    turn = Rotation.from_euler("z", yaw)
    points = turn.apply(points, inverse=True)
    length, width, height = np.ptp(points, axis=0).tolist()
    x, y, z = turn.apply((points.min(axis=0) + points.max(axis=0)) / 2)
    return replace(item, position=(x, y, z), yaw=yaw, length=length, width=width, height=height)
