"""The convex pieces that an object collides as, and the way up that they come to rest."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from spatio_sim.world.objects.measure import Cavity
from spatio_sim.world.objects.meshes import Mesh, join

_SAMPLES = 12_000
_SLICES, _SECTORS = 5, 16
_DENT = 0.003  # metres; a thing with no deeper dent collides as one hull
_THINNEST = 0.001
_AZIMUTHS, _ELEVATIONS = np.meshgrid(
    np.radians(np.arange(0, 360, 22.5)), np.radians([-89, -70, -45, -22, 0, 22, 45, 70, 89])
)
_DIRECTIONS = np.stack(
    [
        np.cos(_ELEVATIONS) * np.cos(_AZIMUTHS),
        np.cos(_ELEVATIONS) * np.sin(_AZIMUTHS),
        np.sin(_ELEVATIONS),
    ]
).reshape(3, -1)


def hull_of(points: np.ndarray) -> Mesh:
    """Return the convex hull of (N, 3) points, with few vertices and at least 1 mm thick."""
    if len(points) > _DIRECTIONS.shape[1]:
        unit = points / np.ptp(points, axis=0).clip(_THINNEST)
        points = points[np.unique((unit @ _DIRECTIONS).argmax(axis=0))]
    centred = points - points.mean(axis=0)
    for axis in np.linalg.eigh(centred.T @ centred)[1].T:
        if np.ptp(points @ axis) < _THINNEST / 2:
            points = np.concatenate([points - axis * _THINNEST / 2, points + axis * _THINNEST / 2])
    hull = ConvexHull(points)
    corners = points[hull.simplices]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    outward = np.sum(normals * hull.equations[:, :3], axis=1, keepdims=True) > 0
    faces = np.where(outward, hull.simplices, hull.simplices[:, ::-1])
    return Mesh(points[hull.vertices], np.searchsorted(hull.vertices, faces))


def decompose(mesh: Mesh, cavity: Cavity | None) -> list[Mesh]:
    """Cut an upright mesh, whose length is along x, into convex pieces.

    A container becomes a floor and a ring of wall. Anything else is sliced across its length.
    """
    points = np.concatenate([mesh.vertices, mesh.sample(_SAMPLES)])
    if cavity is None:
        whole = hull_of(mesh.vertices)
        planes = ConvexHull(whole.vertices).equations
        depths = -(mesh.sample(500) @ planes[:, :3].T + planes[:, 3]).max(axis=1)
        if np.percentile(depths, 95) < _DENT:
            return [whole]
        pieces = (_SLICES * (points[:, 0] - points[:, 0].min()) / np.ptp(points[:, 0])).astype(int)
        pieces = pieces.clip(max=_SLICES - 1)
    else:
        x, y = ((points[:, :2] - cavity.centre) / np.ptp(cavity.rim, axis=0) * 2).T
        sectors = (np.arctan2(y, x) / (2 * np.pi) * _SECTORS).round().astype(int) % _SECTORS
        upper = points[:, 2] > cavity.floor + 0.35 * (points[:, 2].max() - cavity.floor)
        pieces = sectors + _SECTORS * upper
        pieces[points[:, 2] <= cavity.floor + 3e-4] = -1
        handle = np.maximum(np.abs(x), np.abs(y)) > 1.2
        pieces[handle] = 2 * _SECTORS + sectors[handle]
    return [hull_of(points[pieces == piece]) for piece in np.unique(pieces)]


def volume_and_centre(hulls: Sequence[Mesh]) -> tuple[float, np.ndarray]:
    """Return the summed volume of closed meshes, and their (3,) centre of mass."""
    mesh = join(hulls)
    corners = mesh.vertices[mesh.faces]
    volumes = np.linalg.det(corners) / 6
    return float(volumes.sum()), volumes @ corners.sum(axis=1) / 4 / volumes.sum()


def resting_rotation(hulls: Sequence[Mesh]) -> np.ndarray:
    """Return the least (3, 3) rotation that leaves the object balanced on a face of its hull."""
    _, centre = volume_and_centre(hulls)
    planes = ConvexHull(join(hulls).vertices - centre).equations
    planes = planes[np.argsort(planes[:, 2])]
    normals, distances = planes[:, :3], -planes[:, 3]
    # It balances on a face if the foot of the perpendicular from its centre is within the hull.
    down = next(
        normal
        for normal, distance in zip(normals, distances, strict=True)
        if (normals @ (normal * distance) <= distances + 1e-9).all()
    )
    return Rotation.align_vectors([[0, 0, -1]], [down])[0].as_matrix()


def tipping_angle(hull: Mesh) -> float:
    """Return how far a hull can lean before it falls off its lowest points, in radians."""
    _, centre = volume_and_centre([hull])
    points = hull.vertices - centre
    drop = -points[:, 2].min()
    base = points[points[:, 2] < -0.995 * drop, :2]
    return float(np.arctan2((base @ _DIRECTIONS[:2, _ELEVATIONS.ravel() == 0]).max(0).min(), drop))
