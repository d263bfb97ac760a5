"""The moving task's unseen hand, which slides the target aside each time the gripper closes in."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from spatio_sim.world.layout import PAN_AXIS, WITHIN_REACH, is_free

if TYPE_CHECKING:
    from spatio_sim.world.world import World

NEAR, GONE = 0.12, 0.18  # metres from the gripper: it pushes, and is ready to push again
DISTANCES, SECONDS = (0.03, 0.06), 0.5
_ROOM = 0.02  # that it leaves between the target and the rest
_STIFFNESS = 60.0  # radians a second
_BORNE = 0.9  # of the weight, or a cylinder would topple


class Hand:
    """An invisible hand that slides the layout's first item, by applying forces only."""

    def __init__(self, world: World, seed: int) -> None:
        self._world, self._rng = world, np.random.default_rng(seed)
        self._body, self._kinematics = world.model.body("item0").id, world.kinematics
        self._ready = True
        self._slide: tuple[float, np.ndarray, np.ndarray] | None = None  # when, from and to

    def watch(self) -> None:
        """Start a slide if the gripper has come near. Call it once for each command."""
        world = self._world
        place = world.item_positions()[0].copy()
        gap = np.linalg.norm(self._kinematics.tool_pose(world.joints).translation - place)
        if self._ready and gap < NEAR:
            self._ready, self._slide = False, (world.time, place[:2], self._free_spot(place[:2]))
        self._ready |= bool(gap > GONE)

    def push(self) -> None:
        """Apply the force of a slide in progress. Call it at each step of the physics."""
        if self._slide is None:
            return
        model, data = self._world.model, self._world.data
        began, start, end = self._slide
        share = (data.time - began) / SECONDS
        if share > 1.2:
            data.xfrc_applied[self._body], self._slide = 0, None
            return
        share = min(share, 1.0)
        error = start + share**2 * (3 - 2 * share) * (end - start) - data.xpos[self._body, :2]
        velocity = data.qvel[model.body_dofadr[self._body] :][:6]
        lag = velocity[:2] - 6 * share * (1 - share) * (end - start) / SECONDS
        along = _STIFFNESS**2 * error - 2 * _STIFFNESS * lag
        force = model.body_mass[self._body] * np.append(along, -_BORNE * model.opt.gravity[2])
        spin = data.xmat[self._body].reshape(3, 3) @ velocity[3:]
        torque = -2 * _STIFFNESS * model.body_inertia[self._body].mean() * spin
        data.xfrc_applied[self._body] = [*force, *torque]

    def _free_spot(self, start: np.ndarray) -> np.ndarray:
        """Return a (2,) spot in reach and in view with a clear way to it, or else ``start``."""
        world, camera = self._world, self._world.layout.camera
        item, *others = (world.item(index) for index in range(len(world.layout.items)))
        for _ in range(200):
            angle = self._rng.uniform(0, 2 * np.pi)
            end = start + self._rng.uniform(*DISTANCES) * np.array([np.cos(angle), np.sin(angle)])
            x, y = end - PAN_AXIS - world.layout.shift
            corners = np.append(end, item.position[2]) + item.radius * np.vstack(
                [np.eye(3), -np.eye(3)]
            )
            if (
                WITHIN_REACH.near < np.hypot(x, y) < WITHIN_REACH.far
                and abs(np.arctan2(y, x)) < WITHIN_REACH.half_angle
                and camera.contains(camera.project(camera.pose.inverse().apply(corners))).all()
                and is_free(end, item.radius + _ROOM, others)
                and all(is_free(xy, item.radius, others) for xy in np.linspace(start, end, 6)[1:])
            ):
                return end
        return start
