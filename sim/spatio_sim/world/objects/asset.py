"""An object made of meshes: what is drawn, what collides, and how it goes into a MuJoCo model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import mujoco
import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from spatio_sim.world.objects.hulls import decompose, resting_rotation, volume_and_centre
from spatio_sim.world.objects.measure import Cavity, HeightMap, heading_of, is_round
from spatio_sim.world.objects.meshes import Mesh, join
from spatio_sim.world.room import HIDDEN_GROUP, SCENERY, add_material

RGB = tuple[float, float, float]
WHITE: RGB = (1.0, 1.0, 1.0)
_DENSITY = 600.0  # kg/m^3, for an object whose mass is not given
_LIGHTEST = 0.002  # kg
# With the world's friction of 1, a long thing wedges between a bowl's walls and chatters.
_FRICTION = 0.6
_SURFACE_POINTS = 4000


@dataclass(frozen=True, eq=False)
class Part:
    """A mesh of one material."""

    mesh: Mesh
    rgb: RGB = WHITE
    texture: np.ndarray | None = None  # (H, W, 3) uint8, which ``rgb`` tints
    gloss: float = 0.3


@dataclass(frozen=True, eq=False)
class Asset:
    """An object at rest, in metres, with its length along x and its box centred on the origin."""

    parts: tuple[Part, ...]
    hulls: tuple[Mesh, ...]
    mass: float  # kg
    outline: np.ndarray  # (N, 3) the vertices of its convex hull
    probes: np.ndarray  # (N, 3) points spread over its surface
    cavity: Cavity | None
    round: bool
    flat_top: bool

    @cached_property
    def surface(self) -> np.ndarray:
        """(N, 3) points a few millimetres apart, over all that collides."""
        return join(self.hulls).sample(_SURFACE_POINTS)

    @property
    def size(self) -> np.ndarray:
        """Its (3,) length, width and height, in metres."""
        return np.ptp(self.outline, axis=0)


def make_asset(parts: Sequence[Part], mass: float | None, hulls: Sequence[Mesh] = ()) -> Asset:
    """Let roughly upright parts come to rest, then centre and measure them.

    The hulls are worked out from the parts if none are given, or if they fill a container in.
    """
    mesh = join([part.mesh for part in parts])
    turn = _facing_x(mesh)
    mesh, hulls = mesh.rotated(turn), [hull.rotated(turn) for hull in hulls]
    cavity = HeightMap(mesh).cavity()
    if not hulls or (cavity and not HeightMap(join(hulls)).cavity()):
        hulls = decompose(mesh, cavity)

    rest = resting_rotation(hulls)
    rest = _facing_x(mesh.rotated(rest)) @ rest
    drawn, solid = mesh.rotated(rest).vertices, join(hulls).rotated(rest).vertices
    # The hulls touch the table, so they alone say where the bottom is.
    drawn[:, 2] = drawn[:, 2].clip(solid[:, 2].min())
    drawn[drawn[:, 2].argmin(), 2] = solid[:, 2].min()
    centre = (drawn.min(axis=0) + drawn.max(axis=0)) / 2
    mesh = mesh.rotated(rest).moved(*-centre)
    top = HeightMap(mesh)
    cavity = top.cavity() if cavity else None
    return Asset(
        tuple(replace(p, mesh=p.mesh.rotated(rest @ turn).moved(*-centre)) for p in parts),
        tuple(hull.rotated(rest).moved(*-centre) for hull in hulls),
        max(mass or _DENSITY * volume_and_centre(hulls)[0], _LIGHTEST),
        drawn[ConvexHull(drawn).vertices] - centre,
        mesh.sample(24),
        cavity,
        is_round(drawn),
        cavity is None and top.has_flat_top(),
    )


def _facing_x(mesh: Mesh) -> np.ndarray:
    return Rotation.from_euler("z", -heading_of(mesh.vertices)).as_matrix()


def add_asset(spec: mujoco.MjSpec, body: mujoco.MjsBody, asset: Asset, name: str) -> None:
    """Give a body the asset's geoms. The names of its meshes and materials begin with ``name``."""
    shape = mujoco.mjtGeom.mjGEOM_MESH
    for number, part in enumerate(asset.parts):
        label = f"{name}_part{number}"
        mesh = _add_mesh(spec, label, part.mesh)
        # What is only drawn may be open or flat, and then it has no volume.
        mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
        look = {"rgba": [*part.rgb, 1], "specular": part.gloss, "shininess": 0.5}
        if part.texture is None or part.mesh.uv is None:
            spec.add_material(name=label, **look)
        else:
            add_material(spec, label, part.texture, **look)
            mesh.usertexcoord = part.mesh.uv.ravel().tolist()
            mesh.userfacetexcoord = list(range(part.mesh.faces.size))
        body.add_geom(type=shape, meshname=label, material=label, mass=0, **SCENERY)
    density = asset.mass / volume_and_centre(asset.hulls)[0]
    for number, hull in enumerate(asset.hulls):
        label = f"{name}_hull{number}"
        _add_mesh(spec, label, hull)
        geom = body.add_geom(type=shape, meshname=label, density=density, group=HIDDEN_GROUP)
        geom.friction[0], geom.priority = _FRICTION, 1


def _add_mesh(spec: mujoco.MjSpec, name: str, mesh: Mesh) -> mujoco.MjsMesh:
    # MuJoCo wants four vertices, and a material may cover a single triangle.
    vertices = np.resize(mesh.vertices, (max(len(mesh.vertices), 4), 3))
    return spec.add_mesh(
        name=name, uservert=vertices.ravel().tolist(), userface=mesh.faces.ravel().tolist()
    )
