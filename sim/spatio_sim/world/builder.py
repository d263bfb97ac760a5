"""From a layout to a MuJoCo model."""

from __future__ import annotations

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from spatio_sim.world.arms import arm_spec
from spatio_sim.world.catalogue import NEW_KIND, Item
from spatio_sim.world.layout import Layout, Sheet
from spatio_sim.world.objects.asset import add_asset
from spatio_sim.world.room import HIDDEN_GROUP, SCENERY, add_material, add_room

_GEOM = mujoco.mjtGeom
_DENSITY = 600.0  # kg/m^3, wood
_WALL = 0.003
_WALL_PIECES = 12
_MESH_SEGMENTS = 32


def build_model(layout: Layout) -> mujoco.MjModel:
    """Compile a layout. Item i becomes the free body ``item{i}``, after the arm in ``qpos``."""
    spec = arm_spec(layout.arm)
    # What lies still is left out of the solver until it is touched. Older MuJoCos cannot do that.
    spec.option.enableflags |= int(getattr(mujoco.mjtEnableBit, "mjENBL_SLEEP", 0))
    spec.stat.extent, spec.stat.center = 1.0, [0.15 + layout.shift[0], layout.shift[1], 0.05]
    spec.visual.map.znear, spec.visual.map.zfar = 0.05, 8.0
    spec.visual.map.shadowscale = 0.35
    spec.visual.quality.shadowsize = 2048 if layout.style is None else 1024
    spec.visual.quality.offsamples = 0
    spec.visual.quality.numslices, spec.visual.quality.numstacks = 20, 10
    spec.visual.quality.numquads = 1
    add_room(spec, layout.style, layout.workshop, layout.shift)
    for index, thing in enumerate(layout.clutter):
        spec.worldbody.add_geom(
            name=f"clutter{index}",
            type=getattr(_GEOM, f"mjGEOM_{thing.shape.upper()}"),
            size=thing.size,
            pos=thing.position,
            quat=_quaternion("xyz", thing.euler),
            rgba=[*thing.rgb, 1],
        )
    for index, item in enumerate(layout.items):
        name = f"item{index}"
        body = spec.worldbody.add_body(
            name=name, pos=item.position, quat=_quaternion("z", item.yaw)
        )
        body.add_freejoint()
        if item.asset:
            add_asset(spec, body, item.asset, name)
        elif item.hollow:
            _add_container(spec, body, item, name)
        elif item.kind == NEW_KIND:
            _add_spool(body, item)
        else:
            _add_shape(body, item)
    for index, sheet in enumerate(layout.sheets):
        _add_sheet(spec, sheet, f"sheet{index}")
    return spec.compile()


def _add_sheet(spec: mujoco.MjSpec, sheet: Sheet, name: str) -> None:
    """Add a printed sheet, as a mocap body whose origin is the middle of the printed face."""
    height, width = sheet.image.shape
    # Neither ink nor paper is perfect, and white paper in a strong light must not burn out.
    add_material(spec, name, np.dstack([sheet.image // 3 * 2 + 20] * 3), specular=0.0)
    size = np.array([width, height]) / sheet.pixels_per_metre / 2
    spec.worldbody.add_body(name=name, mocap=True, pos=[0, 0, -5]).add_geom(
        type=_GEOM.mjGEOM_BOX, size=[*size, 2e-4], pos=[0, 0, -2e-4], material=name, **SCENERY
    )


def _quaternion(axes: str, angles: float | tuple[float, ...]) -> np.ndarray:
    return np.roll(Rotation.from_euler(axes, angles).as_quat(), 1)


def _add_shape(body: mujoco.MjsBody, item: Item) -> None:
    half = item.width / 2
    shape, size = {
        "cube": (_GEOM.mjGEOM_BOX, [half, half, half]),
        "ball": (_GEOM.mjGEOM_SPHERE, [half, 0, 0]),
        "cylinder": (_GEOM.mjGEOM_CYLINDER, [half, item.height / 2, 0]),
    }[item.kind]
    body.add_geom(type=shape, size=size, rgba=[*item.rgb, 1], density=_DENSITY)


def _add_spool(body: mujoco.MjsBody, item: Item) -> None:
    """Add a spool: two painted flanges with pale thread between them, and a dark bore.

    It collides as its hull. The arm's pads are boxes, which jam in the groove as no finger would.
    """
    radius, half, flange = item.width / 2, item.height / 2, 0.003
    body.add_geom(
        type=_GEOM.mjGEOM_CYLINDER, size=[radius, half, 0], density=_DENSITY, group=HIDDEN_GROUP
    )
    for share, reach, z, rgb in (
        (1, flange, flange - half, item.rgb),
        (1, flange, half - flange, item.rgb),
        (0.85, half - 2 * flange, 0, (0.9, 0.87, 0.75)),
        (0.36, half + 3e-4, 0, (0.05, 0.05, 0.05)),
    ):
        body.add_geom(
            type=_GEOM.mjGEOM_CYLINDER,
            size=[share * radius, reach, 0],
            pos=[0, 0, z],
            rgba=[*rgb, 1],
            mass=0,
            **SCENERY,
        )


def _add_container(spec: mujoco.MjSpec, body: mujoco.MjsBody, item: Item, name: str) -> None:
    """Add a bowl or plate, which is drawn as a smooth shell and collides as a disc and slabs."""
    rim, bottom, top = item.width / 2, -item.height / 2, item.height / 2
    foot = rim * (0.68 if item.kind == "bowl" else 0.76)
    floor = bottom + item.floor
    profile = [
        (0, bottom),
        (foot, bottom),
        (rim, top),
        (rim - _WALL, top),
        (foot - 0.001, floor),
        (0, floor),
    ]
    _add_lathed_mesh(spec, name, profile)
    body.add_geom(type=_GEOM.mjGEOM_MESH, meshname=name, rgba=[*item.rgb, 1], mass=0, **SCENERY)

    body.add_geom(
        type=_GEOM.mjGEOM_CYLINDER,
        size=[foot, item.floor / 2, 0],
        pos=[0, 0, bottom + item.floor / 2],
        mass=0.15,
        group=HIDDEN_GROUP,
    )
    run, rise = rim - foot, top - floor
    middle = (rim + foot - _WALL) / 2
    for angle in np.linspace(0, 2 * np.pi, _WALL_PIECES, endpoint=False):
        body.add_geom(
            type=_GEOM.mjGEOM_BOX,
            size=[np.hypot(run, rise) / 2, rim * np.tan(np.pi / _WALL_PIECES), _WALL / 2],
            pos=[middle * np.cos(angle), middle * np.sin(angle), (top + floor - _WALL) / 2],
            quat=_quaternion("yz", (-np.arctan2(rise, run), angle)),
            mass=0.004,
            group=HIDDEN_GROUP,
        )


def _add_lathed_mesh(spec: mujoco.MjSpec, name: str, profile: list[tuple[float, float]]) -> None:
    """Add the mesh made by revolving (radius, z) points about the z axis."""
    angles = np.linspace(0, 2 * np.pi, _MESH_SEGMENTS, endpoint=False)
    vertices = [
        (max(r, 1e-4) * np.cos(a), max(r, 1e-4) * np.sin(a), z) for r, z in profile for a in angles
    ]
    faces = []
    for ring in range(len(profile) - 1):
        for segment in range(_MESH_SEGMENTS):
            here = ring * _MESH_SEGMENTS + segment
            after = ring * _MESH_SEGMENTS + (segment + 1) % _MESH_SEGMENTS
            faces += [
                here,
                after,
                after + _MESH_SEGMENTS,
                here,
                after + _MESH_SEGMENTS,
                here + _MESH_SEGMENTS,
            ]
    spec.add_mesh(name=name, uservert=np.ravel(vertices).tolist(), userface=faces)
