"""A MuJoCo model of arranged shapes, with a random table, room, lights and robot round them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import mujoco
import numpy as np
from spatio_robot import SO101, Camera

from spatio_sim.datasets import prints
from spatio_sim.datasets.arrangement import TARGET, Placed
from spatio_sim.datasets.shapes import sample_shape, turn
from spatio_sim.datasets.surfaces import Surface
from spatio_sim.world.layout import sample_raised_joints
from spatio_sim.world.room import SCENERY, add_material

_GEOM = mujoco.mjtGeom


@dataclass(frozen=True)
class Stage:
    """A compiled scene. Shape i is the body ``item{i}``, and any robot hangs from ``base``."""

    model: mujoco.MjModel
    data: mujoco.MjData
    colours: list[str]  # of each shape; empty where no one colour prevails
    is_plain: list[bool]


def sample_robot(rng: np.random.Generator) -> tuple[str, float]:
    """Return a ``robot`` for a stage, and how many metres round the origin its base needs."""
    robot = str(rng.choice(["", "so101", "arm", "fingers"], p=[0.55, 0.17, 0.18, 0.1]))
    return robot, 0.1 * (robot in ("so101", "arm"))


def build_stage(
    rng: np.random.Generator, placed: Sequence[Placed], camera: Camera, robot: str, has_table: bool
) -> Stage:
    """Build a MuJoCo scene of the placed shapes, with a random room, lights and paints.

    ``robot`` is "so101", "arm" for a made-up one, "fingers" for a view from a wrist, or empty.
    """
    spec = mujoco.MjSpec.from_string(SO101.mjcf) if robot == "so101" else mujoco.MjSpec()
    spec.stat.extent, spec.stat.center = 1.5, TARGET
    spec.visual.map.znear, spec.visual.map.zfar, spec.visual.map.shadowscale = 0.02, 8.0, 0.5
    spec.visual.quality.shadowsize, spec.visual.quality.offsamples = 1024, 0
    spec.visual.quality.numslices, spec.visual.quality.numstacks = 20, 8
    spec.visual.quality.numquads = 1
    if robot == "so101":
        spec.material("printed").rgba = [*prints.paint(rng) / 255, 1]
    elif robot:
        _add_robot(spec, rng, camera, robot == "fingers")
    _add_lights(spec, rng)
    _add_room(spec, rng, placed, camera, has_table)
    colours, is_plain = [], []
    for index, one in enumerate(placed):
        colour, labelled = str(rng.choice(list(prints.PAINTS))), rng.random() < one.shape.printed
        colour = "" if labelled and rng.random() < 0.6 else colour
        texture = (prints.printed if labelled else prints.plain)(rng, colour or None)
        body = spec.worldbody.add_body(name=f"item{index}")
        for number, part in enumerate(one.shape.parts):
            if number and rng.random() < 0.6:
                texture = prints.plain(rng)
                colour *= len(one.shape.parts) == 2 and one.shape.round
            _add_surface(spec, body, rng, part, texture)
        colours.append(colour)
        is_plain.append(not labelled)
    model = spec.compile()
    data = mujoco.MjData(model)
    if robot == "so101":
        data.qpos[:] = sample_raised_joints(rng)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_camlight(model, data)
    return Stage(model, data, colours, is_plain)


def _add_surface(
    spec: mujoco.MjSpec,
    body: mujoco.MjsBody,
    rng: np.random.Generator,
    surface: Surface,
    texture: np.ndarray,
) -> None:
    name = f"surface{len(spec.meshes)}"
    add_material(spec, name, texture, specular=rng.random() ** 2, shininess=rng.random())
    spec.add_mesh(
        name=name,
        uservert=surface.vertices.ravel(),
        userface=surface.faces.ravel(),
        usertexcoord=surface.uv.ravel(),
        inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
    )
    body.add_geom(type=_GEOM.mjGEOM_MESH, meshname=name, material=name, **SCENERY)


def _add_lights(spec: mujoco.MjSpec, rng: np.random.Generator) -> None:
    warmth = rng.normal(0, 0.07)
    tint = rng.uniform(0.75, 1.3) * (1 + np.array([warmth, rng.normal(0, 0.025), -warmth]))
    shares = rng.dirichlet([3, 1.5, 3, 1.2]) * 1.25
    for strength, shadow in ((shares[0], rng.random() < 0.6), (shares[1], False)):
        towards = np.append(rng.uniform(-1.1, 1.1, 2), 1.0)
        spec.worldbody.add_light(
            pos=TARGET + 1.5 * towards,
            dir=-towards,
            diffuse=strength * tint,
            specular=0.8 * strength * tint,
            castshadow=shadow,
            cutoff=80,
            exponent=1,
        )
    headlight = spec.visual.headlight
    headlight.ambient, headlight.diffuse = shares[2] * tint, shares[3] * tint
    headlight.specular = [0.0] * 3


def _add_room(
    spec: mujoco.MjSpec,
    rng: np.random.Generator,
    placed: Sequence[Placed],
    camera: Camera,
    has_table: bool,
) -> None:
    """Add a table that reaches past everything on it, with a floor, walls and junk around it."""
    for name in ("top", "floor", "wall"):
        repeat = [np.exp(rng.uniform(0, 2))] * 2
        add_material(
            spec,
            name,
            prints.cloth(rng),
            texrepeat=repeat,
            texuniform=True,
            specular=0.4 * rng.random() ** 2,
        )
    yaw = rng.uniform(-np.pi, np.pi)
    room = spec.worldbody.add_body(name="room", quat=[np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)])
    points = np.vstack([TARGET, np.zeros(3), *(one.shape.vertices for one in placed)])
    flat = (points @ turn("z", yaw))[:, :2]
    margins = 0.02 + 0.7 * rng.random((2, 2)) ** 2
    low, high = flat.min(0) - margins[0], flat.max(0) + margins[1]
    middle, half, drop = (low + high) / 2, (high - low) / 2, rng.uniform(0.4, 0.85)
    if has_table:
        room.add_geom(
            type=_GEOM.mjGEOM_BOX,
            size=[*half, 0.015],
            pos=[*middle, -0.015],
            material="top",
            **SCENERY,
        )
        room.add_geom(
            type=_GEOM.mjGEOM_PLANE, size=[5, 5, 1], pos=[0, 0, -drop], material="floor", **SCENERY
        )
    eye = (camera.pose.translation @ turn("z", yaw))[:2]
    for side in np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]):
        edge = np.abs(side) @ half
        gap = rng.choice([0, rng.uniform(0.2, 1.5)], p=[0.25, 0.75])
        gap = max(gap, (eye - middle) @ side - edge + 0.3) if (eye - middle) @ side > edge else gap
        wall = np.where(side, 0.01, 4)
        position = middle + side * (edge + gap + 0.01)
        room.add_geom(
            type=_GEOM.mjGEOM_BOX, size=[*wall, 4], pos=[*position, 0], material="wall", **SCENERY
        )
    for _ in range(rng.integers(14) if has_table else 25):
        size = rng.uniform(0.15, 0.9)
        direction = turn("z", rng.uniform(-np.pi, np.pi))[:2, 0]
        spot = middle + direction * (
            (half / np.abs(direction)).min() * has_table + size * rng.uniform(0.7, 1.5)
        )
        if np.linalg.norm(spot - eye) > size + 0.3:
            junk = sample_shape(rng, size)
            rotation = turn("xz", (rng.uniform(0, 3) * (not has_table), rng.uniform(0, 6)))
            texture = (prints.plain, prints.printed, prints.cloth)[rng.integers(3)](rng)
            at = np.append(spot, -drop * rng.choice([1, rng.random()]))
            for part in junk.moved(at, rotation).parts:
                _add_surface(spec, room, rng, part, texture)


def _add_robot(
    spec: mujoco.MjSpec, rng: np.random.Generator, camera: Camera, on_wrist: bool
) -> None:
    body = spec.worldbody.add_body(name="base")
    shell = (
        prints.paint(rng, str(rng.choice(["white", "black", "black", "grey", "orange", "blue"])))
        / 255
    )
    dark = prints.paint(rng, "black") / 255

    def link(start: np.ndarray, end: np.ndarray, radius: float) -> None:
        """Add a link made of a few different pieces, like motors and brackets."""
        for near, far in pairwise(np.linspace(start, end, rng.integers(2, 6))):
            body.add_geom(
                type=(_GEOM.mjGEOM_BOX, _GEOM.mjGEOM_CYLINDER, _GEOM.mjGEOM_CAPSULE)[
                    rng.integers(3)
                ],
                fromto=[*near, *far],
                size=[*radius * rng.uniform(0.7, 1.2, 2), 0],
                rgba=[*(shell if rng.random() < 0.7 else dark), 1],
                **SCENERY,
            )

    if on_wrist:
        lowest, spread = camera.height / 2 / camera.fy, rng.uniform(0.005, 0.05)
        for side in (-1, 1):
            root, tip = (
                [side * 0.05, 0.12 * lowest + 0.02, 0.1],
                [side * spread, 0.08 * lowest, 0.17],
            )
            link(camera.pose.apply(root), camera.pose.apply(tip), 0.008)
        return
    radius = rng.uniform(0.02, 0.05)
    tip = TARGET + np.append(rng.uniform(-0.2, 0.2, 2), rng.uniform(0.1, 0.3))
    down = turn("xy", tuple(rng.normal(0, 0.25, 2)))[:, 2]
    palm, wrist = tip + 0.07 * down, tip + 0.2 * down
    foot = np.array([-0.1, 0, 0])
    joints = [foot, np.array([-0.1, 0, 0.15]), (foot + wrist) / 2 + [0, 0, 0.3], wrist, palm]
    for start, end in pairwise(joints):
        link(start, end, radius)
    across = turn("z", rng.uniform(0, np.pi))[:, 0] * rng.uniform(0.015, 0.05)
    link(palm - 1.3 * across, palm + 1.3 * across, 0.6 * radius)
    for side in (-1, 1):
        link(palm + side * across, tip + side * across, 0.009)
