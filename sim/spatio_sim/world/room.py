"""The table, the room round it and its lights."""

from __future__ import annotations

import colorsys

import mujoco
import numpy as np

from spatio_sim.world import textures

_BOX, _PLANE = mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_PLANE
SCENERY = {"contype": 0, "conaffinity": 0}
HIDDEN_GROUP = 3


def add_room(
    spec: mujoco.MjSpec, style: int | None, workshop: bool, shift: tuple[float, float] = (0, 0)
) -> None:
    """Add a table whose top is z = 0: in the studio if ``style`` is None, the workshop, or a random room.

    The table grows to reach ``shift`` metres further along x and y, and the lights move that far.
    """
    # Contacts with a plane are steadier and cheaper than with the box that is drawn.
    spec.worldbody.add_geom(name="table", type=_PLANE, size=[1, 1, 1], group=HIDDEN_GROUP)
    if style is None:
        _add_studio(spec)
    elif workshop:
        _add_workshop(spec, np.random.default_rng(style))
    else:
        _add_random_room(spec, np.random.default_rng(style))
    if any(shift):
        offset, furniture = np.append(shift, 0), spec.bodies[-1]
        furniture.pos += offset / 3
        furniture.geoms[0].size += np.abs(offset)
        for light in spec.lights:
            light.pos += offset


def _add_studio(spec: mujoco.MjSpec) -> None:
    grey = np.full((4, 4, 3), 120, np.uint8)
    _add_surface(spec, "top", textures.wood(np.random.default_rng(3), 0.85), 2.0)
    _add_surface(spec, "floor", grey, 1.0)
    _add_surface(spec, "wall", grey + 70, 1.0)
    _add_furniture(spec, centre=(0.15, 0.0), half_size=(0.55, 0.7), yaw=0.0, drop=0.75, room=1.6)
    _add_light(spec, np.array([0.35, -0.45, 1.0]), np.full(3, 0.5), shadow=True)
    spec.visual.headlight.ambient = [0.35] * 3
    spec.visual.headlight.diffuse = [0.3] * 3
    spec.visual.headlight.specular = [0.0] * 3


def _add_workshop(spec: mujoco.MjSpec, rng: np.random.Generator) -> None:
    """Add the workshop: a stained cutting mat, a greenish strip light and low sun from one side."""
    _add_surface(spec, "top", textures.cutting_mat(), 2.2)
    _add_surface(spec, "floor", np.full((4, 4, 3), 45, np.uint8), 1.0)
    _add_surface(spec, "wall", np.full((4, 4, 3), 90, np.uint8), 1.0)
    _add_furniture(spec, centre=(0.2, 0.0), half_size=(0.5, 0.6), yaw=0.5, drop=0.95, room=2.5)
    _add_light(
        spec,
        np.array([-0.5, -1.3, 1.0]),
        rng.uniform(0.4, 0.55) * np.array([1.0, 0.92, 0.75]),
        shadow=True,
    )
    spec.visual.headlight.ambient = [0.26, 0.33, 0.32]
    spec.visual.headlight.diffuse = [0.22, 0.28, 0.28]
    spec.visual.headlight.specular = [0.0] * 3
    spec.material("printed").rgba = [0.95, 0.45, 0.7, 1]


def _add_random_room(spec: mujoco.MjSpec, rng: np.random.Generator) -> None:
    for name in ("top", "floor", "wall"):
        _add_surface(spec, name, textures.sample_texture(rng), rng.uniform(1.5, 6))
    _add_furniture(
        spec,
        centre=(rng.uniform(0.12, 0.25), rng.uniform(-0.08, 0.08)),
        half_size=(rng.uniform(0.42, 0.8), rng.uniform(0.5, 0.9)),
        yaw=rng.uniform(-0.25, 0.25),
        drop=rng.uniform(0.68, 0.8),
        room=rng.uniform(1.2, 1.8),
    )
    warmth = rng.uniform(-0.12, 0.12)
    tint = rng.uniform(0.8, 1.35) * (1 + np.array([warmth, rng.uniform(-0.03, 0.03), -warmth]))
    for strength, shadow in (
        (rng.uniform(0.25, 0.6), rng.random() < 0.7),
        (rng.uniform(0, 0.2), False),
    ):
        towards = np.append(rng.uniform(-1, 1, 2), 1.0)
        _add_light(spec, towards, strength * tint, shadow)
    spec.visual.headlight.ambient = rng.uniform(0.15, 0.4) * tint
    spec.visual.headlight.diffuse = rng.uniform(0.1, 0.35) * tint
    spec.visual.headlight.specular = [0.0] * 3
    saturation = rng.uniform(0.5, 1) if rng.random() < 0.6 else 0.03
    paint = colorsys.hsv_to_rgb(rng.random(), saturation, 1 - 0.9 * rng.random() ** 2)
    spec.material("printed").rgba = [*paint, 1]


def _add_surface(spec: mujoco.MjSpec, name: str, pixels: np.ndarray, repeat: float) -> None:
    add_material(spec, name, pixels, texrepeat=[repeat] * 2, texuniform=True, specular=0.1)


def add_material(spec: mujoco.MjSpec, name: str, pixels: np.ndarray, **settings: object) -> None:
    """Add a material whose texture is (H, W, 3) uint8 pixels."""
    texture = spec.add_texture(
        name=name,
        type=mujoco.mjtTexture.mjTEXTURE_2D,
        width=pixels.shape[1],
        height=len(pixels),
        nchannel=3,
    )
    texture.data = pixels.tobytes()
    material = spec.add_material(name=name, **settings)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name


def _add_furniture(
    spec: mujoco.MjSpec,
    centre: tuple[float, float],
    half_size: tuple[float, float],
    yaw: float,
    drop: float,
    room: float,
) -> None:
    body = spec.worldbody.add_body(pos=[*centre, 0], quat=[np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)])
    body.add_geom(
        type=_BOX, size=[*half_size, 0.015], pos=[0, 0, -0.015], material="top", **SCENERY
    )
    body.add_geom(type=_PLANE, size=[room, room, 1], pos=[0, 0, -drop], material="floor", **SCENERY)
    for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        facing = [2**0.5 / 2, y * 2**0.5 / 2, -x * 2**0.5 / 2, 0]
        position = [room * x, room * y, 0]
        body.add_geom(
            type=_PLANE, size=[room, room, 1], pos=position, quat=facing, material="wall", **SCENERY
        )


def _add_light(spec: mujoco.MjSpec, towards: np.ndarray, colour: np.ndarray, shadow: bool) -> None:
    towards = towards / np.linalg.norm(towards)
    spec.worldbody.add_light(
        pos=np.array([0.15, 0, 0]) + 1.5 * towards,
        dir=-towards,
        diffuse=colour,
        specular=0.4 * colour,
        castshadow=shadow,
        cutoff=60,
        exponent=1,
    )
