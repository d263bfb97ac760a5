"""The collision shapes of an arm's links, as points and as spheres."""

from __future__ import annotations

import itertools
import math

import mujoco
import numpy as np

DOT = 1e-4  # the radius in metres of the point that stands for a link with no shape
_GEOM = mujoco.mjtGeom
_SIDES = 32  # of the prism round a cylinder, which is then half a percent too wide
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


def hull_points(model: mujoco.MjModel, geom: int) -> tuple[np.ndarray, float]:
    """Return (N, 3) points in the geom's frame, and a radius.

    The points' convex hull, inflated by that radius, contains the geom.
    """
    kind, size = _GEOM(model.geom_type[geom]), model.geom_size[geom]
    if kind == _GEOM.mjGEOM_MESH:
        mesh = model.mesh(model.geom_dataid[geom])
        return model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]].astype(float), 0.0
    if kind in (_GEOM.mjGEOM_SPHERE, _GEOM.mjGEOM_CAPSULE):
        reach = size[1] if kind == _GEOM.mjGEOM_CAPSULE else 0.0
        return np.array([[0, 0, -reach], [0, 0, reach]]), float(size[0])
    if kind == _GEOM.mjGEOM_CYLINDER:
        ring = size[0] / np.cos(np.pi / _SIDES) * np.exp(2j * np.pi * np.arange(_SIDES) / _SIDES)
        return np.array([(at.real, at.imag, z) for at in ring for z in (-size[1], size[1])]), 0.0
    return _CORNERS * size, 0.0


def fill_with_spheres(model: mujoco.MjModel, geoms: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return spheres along each shape's longest side: their geoms, their offsets and their radii."""
    spheres = []
    for geom in geoms:
        centre, half = model.geom_aabb[geom].reshape(2, 3)
        _, middle, longest = np.argsort(half)
        radius, reach = half[middle], half[longest] - half[middle]
        for along in np.linspace(-reach, reach, 1 + math.ceil(2 * reach / max(radius, 0.015))):
            spheres.append((geom, centre + along * np.eye(3)[longest], radius))
    return tuple(map(np.array, zip(*spheres, strict=True)))


def subtree(model: mujoco.MjModel, roots: np.ndarray) -> np.ndarray:
    """Return for each body whether it is one of the ``roots``, or hangs from one."""
    inside = np.isin(np.arange(model.nbody), roots)
    for body in range(1, model.nbody):
        inside[body] |= inside[model.body_parentid[body]]
    return inside
