"""Reading one object from an MJCF, OBJ or STL file."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import mujoco
import numpy as np
from spatio_perception.geometry.cloud import import_open3d
from spatio_robot import SpatioError
from spatio_robot.model.model_file import read_mjcf

from spatio_sim.world.objects.asset import RGB, Asset, Part, make_asset
from spatio_sim.world.objects.clean_copy import TEXTURE_SIDE, copy_obj, copy_stl
from spatio_sim.world.objects.hulls import hull_of, tipping_angle
from spatio_sim.world.objects.meshes import Mesh, ellipsoid, join, lathe
from spatio_sim.world.room import HIDDEN_GROUP

MESH_SUFFIXES = (".obj", ".stl")
MAX_BYTES, MAX_FACES, MAX_PARTS, MAX_HULLS = 100_000_000, 500_000, 32, 256
SHORTEST, LONGEST, THINNEST = 0.005, 0.5, 0.0005  # metres
_MILLIMETRES = (10, 500)  # a mesh whose longest side is in this range is in millimetres
_GREY: RGB = (0.7, 0.7, 0.72)
_STEADY = np.radians(15)
_GEOM = mujoco.mjtGeom


def read_asset(path: Path, scale: float | None = None) -> Asset:
    """Read an object. ``scale`` is the metres in a unit of a mesh file, if that is known."""
    try:
        size = path.stat().st_size
    except OSError as error:
        raise SpatioError(f"Cannot read {path}: {error.strerror}.") from error
    if size > MAX_BYTES:
        raise SpatioError(f"{path} is over {MAX_BYTES // 10**6} MB. Simplify the mesh.")
    if path.suffix.lower() not in MESH_SUFFIXES:
        if scale not in (None, 1):
            raise SpatioError(f'{path} is an MJCF, in metres. Remove its "scale" from index.json.')
        parts, mass, hulls = _read_mjcf(path)
        _check_size(path, _checked_points(path, parts))
        return make_asset(parts, mass, hulls)
    parts = _read_mesh_file(path)
    points = _checked_points(path, parts)
    parts = _facing_out(parts, points.mean(axis=0))
    scale = scale or _guess_scale(path, points)
    _check_size(path, points * scale)
    tilt = 90 if _is_y_up(points * scale) else 0
    centre = points.mean(axis=0)
    return make_asset(
        [replace(p, mesh=p.mesh.moved(*-centre).scaled(scale).turned("x", tilt)) for p in parts],
        mass=None,
    )


def _checked_points(path: Path, parts: list[Part]) -> np.ndarray:
    if not parts:
        raise SpatioError(f"{path} is empty or damaged: it has no surface. Export it again.")
    mesh = join([part.mesh for part in parts])
    _check_count(path, len(mesh.faces), MAX_FACES, "triangles")
    _check_count(path, len(parts), MAX_PARTS, "materials")
    if not np.isfinite(mesh.vertices).all():
        raise SpatioError(f"{path} is damaged: some coordinates are not numbers. Export it again.")
    return mesh.vertices


def _check_count(path: Path, count: int, most: int, things: str) -> None:
    if count > most:
        raise SpatioError(f"{path} has {count:,} {things}, and the limit is {most:,}. Simplify it.")


def _facing_out(parts: list[Part], centre: np.ndarray) -> list[Part]:
    """Turn the triangles over if they face inwards, as mirroring a model leaves them."""
    whole = join([part.mesh for part in parts])
    if np.linalg.det(whole.vertices[whole.faces] - centre).sum() >= 0:
        return parts

    def over(mesh: Mesh) -> Mesh:
        return Mesh(
            mesh.vertices, mesh.faces[:, ::-1], None if mesh.uv is None else mesh.uv[:, ::-1]
        )

    return [replace(part, mesh=over(part.mesh)) for part in parts]


def _guess_scale(path: Path, points: np.ndarray) -> float:
    longest = np.ptp(points, axis=0).max()
    if longest <= LONGEST:
        return 1.0
    if _MILLIMETRES[0] <= longest <= _MILLIMETRES[1]:
        return 0.001
    raise SpatioError(
        f"{path} is {longest:.4g} units long, which suits neither metres (up to {LONGEST}) nor "
        f"millimetres ({_MILLIMETRES[0]} to {_MILLIMETRES[1]}). Export it in one of those, or "
        'give its "scale" in the library\'s index.json.'
    )


def _check_size(path: Path, points: np.ndarray) -> None:
    longest, centred = np.ptp(points, axis=0).max(), points - points.mean(axis=0)
    if not SHORTEST <= longest <= LONGEST:
        raise SpatioError(
            f"{path} is {longest:.4g} m long, and an object must be {SHORTEST} to {LONGEST} m "
            "long. Check its scale."
        )
    if np.ptp(centred @ np.linalg.eigh(centred.T @ centred)[1][:, 0]) < THINNEST:
        raise SpatioError(f"{path} is flat. An object must be {1000 * THINNEST} mm thick or more.")


def _is_y_up(points: np.ndarray) -> bool:
    """Return whether a mesh's up axis is y: it stands on y = 0, or is steady only that way up."""
    _, on_y, on_z = np.abs(points.min(axis=0)) < 0.005 * np.ptp(points, axis=0)
    if on_y != on_z:
        return bool(on_y)
    upright = Mesh(points, np.empty((0, 3), int)).turned("x", 90).vertices
    as_it_is = tipping_angle(hull_of(points))
    return as_it_is < _STEADY and tipping_angle(hull_of(upright)) > max(as_it_is, _STEADY / 2)


def _read_mesh_file(path: Path) -> list[Part]:
    is_obj = path.suffix.lower() == ".obj"
    with TemporaryDirectory() as folder:
        copy, triangles = (copy_obj if is_obj else copy_stl)(path, Path(folder))
        _check_count(path, triangles, MAX_FACES, "triangles")
        open3d = import_open3d()
        # Open3D reports a bad file on standard output, and returns an empty model.
        with open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
            try:
                model = open3d.io.read_triangle_model(str(copy))
            except RuntimeError as error:
                raise SpatioError(f"{path} is damaged. Export it again.") from error
    groups: dict[int, list[Mesh]] = {}
    colours: dict[int, list[np.ndarray]] = {}
    for piece in model.meshes:
        faces, uv = np.array(piece.mesh.triangles), np.array(piece.mesh.triangle_uvs)
        if len(faces):
            uv = uv.reshape(-1, 3, 2) if len(uv) else np.zeros((len(faces), 3, 2))
            mesh = Mesh(np.array(piece.mesh.vertices), faces, uv * [1, -1] + [0, 1])
            groups.setdefault(piece.material_idx, []).append(mesh)
            if is_obj and piece.mesh.has_vertex_colors():
                painted = np.array(piece.mesh.vertex_colors)[faces].mean(axis=1)
                colours.setdefault(piece.material_idx, []).append(painted)
    parts = []
    for index, meshes in groups.items():
        material = model.materials[index]
        mesh = _welded(meshes)
        if material.albedo_img is not None and not material.albedo_img.is_empty():
            parts.append(Part(mesh, texture=_texture(np.asarray(material.albedo_img))))
        elif len(colours.get(index, ())) == len(meshes):
            parts.append(_painted(mesh, np.concatenate(colours[index])))
        else:
            red, green, blue = material.base_color[:3] if is_obj else _GREY
            parts.append(Part(mesh, (red, green, blue)))
    return parts


def _painted(mesh: Mesh, colours: np.ndarray) -> Part:
    """Give each triangle its own pixel of a texture, as MuJoCo has no colours for vertices.

    ``colours`` is (F, 3), from 0 to 1 or, as some scanners write them, to 255.
    """
    side = int(np.ceil(len(colours) ** 0.5))
    row, column = np.divmod(np.arange(len(colours)), side)
    uv = np.repeat((np.stack([column, row], axis=1)[:, None] + 0.5) / side, 3, axis=1)
    pixels = (colours * (255 if colours.max() < 2 else 1)).round().clip(0, 255).astype(np.uint8)
    return Part(replace(mesh, uv=uv), texture=np.resize(pixels, (side, side, 3)))


def _welded(meshes: list[Mesh]) -> Mesh:
    """Join meshes and merge repeated vertices, so that curved surfaces are shaded smoothly."""
    mesh = join(meshes)
    vertices, index = np.unique(mesh.vertices, axis=0, return_inverse=True)
    uv = np.concatenate([each.uv for each in meshes if each.uv is not None])
    return Mesh(vertices, index.ravel()[mesh.faces], uv)


def _texture(pixels: np.ndarray) -> np.ndarray:
    pixels = np.atleast_3d(pixels)
    pixels = (pixels >> 8 * (pixels.itemsize - 1)).astype(np.uint8)
    rgb = pixels[..., [0, 1, 2] if pixels.shape[2] > 2 else [0, 0, 0]]
    size = min(rgb.shape[1], TEXTURE_SIDE), min(len(rgb), TEXTURE_SIDE)
    return cv2.resize(np.ascontiguousarray(rgb), size, interpolation=cv2.INTER_AREA)


def _read_mjcf(path: Path) -> tuple[list[Part], float | None, list[Mesh]]:
    """Return the parts, the mass and the hulls of an MJCF, as one rigid object.

    It is compiled alone and only shapes are copied out, so it cannot change the arm or the world.
    """
    try:
        spec = read_mjcf(path)
        _check_contents(path, spec)
        model = spec.compile()
    except (ValueError, mujoco.FatalError) as error:
        raise SpatioError(f"MuJoCo cannot load {path}: {' '.join(str(error).split())}") from error
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    scenery = int(_GEOM.mjGEOM_PLANE), int(_GEOM.mjGEOM_HFIELD)
    geoms = [geom for geom in range(model.ngeom) if model.geom_type[geom] not in scenery]
    # Geoms of the world itself are scenery, unless they are all that there is.
    geoms = [geom for geom in geoms if model.geom_bodyid[geom] > 0] or geoms
    _check_count(path, len(geoms), MAX_HULLS, "geoms")
    meshes = {
        geom: _geom_mesh(model, geom)
        .rotated(data.geom_xmat[geom].reshape(3, 3))
        .moved(*data.geom_xpos[geom])
        for geom in geoms
    }
    shown = [g for g in geoms if model.geom_group[g] < HIDDEN_GROUP and model.geom_rgba[g, 3] > 0]
    groups: dict[tuple[int, RGB], list[Mesh]] = {}
    for geom in shown or geoms:
        groups.setdefault(_look(model, geom), []).append(meshes[geom])
    parts = [
        Part(_welded(group), rgb, None if texture < 0 else _mjcf_texture(model, texture))
        for (texture, rgb), group in groups.items()
    ]
    solid = [geom for geom in geoms if model.geom_contype[geom] or model.geom_conaffinity[geom]]
    hulls = [hull_of(meshes[geom].vertices) for geom in solid]
    return parts, float(model.body_mass[1:].sum()) or None, hulls


def _check_contents(path: Path, spec: mujoco.MjSpec) -> None:
    """Refuse an MJCF that is too large or not rigid, before MuJoCo reads its meshes."""
    if spec.flexes:
        raise SpatioError(f"{path} has a soft body (a flex), and an object must be rigid.")
    named = {path.parent / spec.meshdir / mesh.file for mesh in spec.meshes}
    named |= {path.parent / spec.texturedir / texture.file for texture in spec.textures}
    size = sum(file.stat().st_size for file in named if file.is_file())
    _check_count(path, size, MAX_BYTES, "bytes of meshes and textures")


def _geom_mesh(model: mujoco.MjModel, geom: int) -> Mesh:
    """Return a geom's surface in its own frame."""
    shape, size = _GEOM(int(model.geom_type[geom])), model.geom_size[geom]
    if shape == _GEOM.mjGEOM_BOX:
        return lathe([(2**0.5, -1), (2**0.5, 1)], 4).turned("z", 45).scaled(size)
    if shape == _GEOM.mjGEOM_CYLINDER:
        return lathe([(size[0], -size[1]), (size[0], size[1])])
    if shape == _GEOM.mjGEOM_ELLIPSOID:
        return ellipsoid(size)
    if shape in (_GEOM.mjGEOM_SPHERE, _GEOM.mjGEOM_CAPSULE):
        ball, half = ellipsoid(size[0]), size[1] if shape == _GEOM.mjGEOM_CAPSULE else 0
        return replace(ball, vertices=ball.vertices + np.sign(ball.vertices) * [0, 0, half])
    index = model.geom_dataid[geom]
    rows = slice(model.mesh_faceadr[index], model.mesh_faceadr[index] + model.mesh_facenum[index])
    vertices = model.mesh_vert[model.mesh_vertadr[index] :][: model.mesh_vertnum[index]]
    faces, start = model.mesh_face[rows], model.mesh_texcoordadr[index]
    uv = np.zeros((len(faces), 3, 2))
    if start >= 0:
        uv = model.mesh_texcoord[start + model.mesh_facetexcoord[rows]]
    return Mesh(vertices.astype(float), faces, uv)


def _look(model: mujoco.MjModel, geom: int) -> tuple[int, RGB]:
    """Return the index of a geom's texture, or -1, and its colour."""
    material, rgba, texture = model.geom_matid[geom], model.geom_rgba[geom], -1
    if material >= 0:
        texture = int(model.mat_texid[material, int(mujoco.mjtTextureRole.mjTEXROLE_RGB)])
        # A geom's own colour wins over its material's, unless it is MuJoCo's default.
        if np.array_equal(rgba, [0.5, 0.5, 0.5, 1]):
            rgba = model.mat_rgba[material]
    red, green, blue = rgba[:3].tolist()
    return texture, (red, green, blue)


def _mjcf_texture(model: mujoco.MjModel, index: int) -> np.ndarray:
    shape = int(model.tex_height[index]), int(model.tex_width[index]), model.tex_nchannel[index]
    return _texture(model.tex_data[model.tex_adr[index] :][: np.prod(shape)].reshape(shape))
