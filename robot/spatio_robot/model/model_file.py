"""Reading a maker's URDF, xacro or MJCF as it comes, with each collision mesh as its convex hull."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock
from xml.etree import ElementTree
from xml.parsers import expat

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from spatio_robot.errors import SpatioError
from spatio_robot.model import urdf_values
from spatio_robot.model.mesh_files import read_hull
from spatio_robot.model.resources import MAX_MODEL_BYTES, Packages, check_size
from spatio_robot.model.shapes import DOT

MAX_LINKS, MAX_SHAPES = 500, 2000
_LENIENT = {
    "fusestatic": "false",
    "balanceinertia": "true",
    "boundmass": "0.001",
    "boundinertia": urdf_values.LEAST_INERTIA,
}
_SHAPES = ("box", "cylinder", "sphere", "capsule", "mesh")
_MESH, _COUPLING = mujoco.mjtGeom.mjGEOM_MESH, mujoco.mjtEq.mjEQ_JOINT


class Mimic(NamedTuple):
    """A coupling of two joints: ``follower = offset + multiplier * leader``."""

    follower: str
    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class ModelFile:
    path: Path
    model: mujoco.MjModel  # whose geoms are the collision shapes alone
    mimics: list[Mimic]
    speeds: dict[str, float] = field(default_factory=dict)  # by joint, where the file gives them
    has_loops: bool = False  # whether constraints other than ``mimics`` close a linkage
    # The URDF joints that are not continuous, and whose limits are missing, equal or reversed.
    without_limits: Collection[str] = ()


def read_mjcf(path: Path) -> mujoco.MjSpec:
    """Parse an MJCF with any suffix. MuJoCo itself takes only ".xml", in lower case."""
    name = f"{path.absolute()}.xml"
    return mujoco.MjSpec.from_file(name, include={name: path.read_bytes()})


def _check_counts(links: int, shapes: int) -> None:
    if links > MAX_LINKS or shapes > MAX_SHAPES:
        raise ValueError(
            f"it has {links:,} links and {shapes:,} shapes, and the limits are {MAX_LINKS} and "
            f"{MAX_SHAPES:,}."
        )


def _parse(content: bytes | str) -> ElementTree.Element:
    """Read XML without namespaces, as ROS does. Makers use prefixes that they never declare."""
    builder, parser = ElementTree.TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.Parse(content.lstrip(), True)
    return builder.close()


@dataclass(frozen=True)
class ModelReader:
    """Reads URDF, xacro and MJCF files.

    ``may_skip`` names the links whose unreadable collision shapes may be left out. True means all
    links.
    """

    packages: Packages
    xacro_arguments: Mapping[str, str]
    may_skip: Collection[str] | bool

    def read(self, path: Path) -> ModelFile:
        check_size(path, MAX_MODEL_BYTES)
        try:
            root = _parse(path.read_bytes())
            if path.suffix.lower() == ".xacro" or any("xacro" in part.tag for part in root.iter()):
                root = self._expand(path)
            if root.tag not in ("robot", "mujoco"):
                raise ValueError(f"it is neither URDF nor MJCF, as it begins with <{root.tag}>.")
            return self._from_urdf(path, root) if root.tag == "robot" else self._from_mjcf(path)
        except (OSError, expat.ExpatError, ValueError) as error:
            reason = " ".join(str(error).split())
            raise SpatioError(f"cannot read the model {path}: {reason}") from error

    def read_urdf(self, text: str, near: Path) -> ModelFile:
        """Read a robot description's text. Its meshes are looked for as if it lay at ``near``."""
        if len(text) > MAX_MODEL_BYTES:
            raise SpatioError(f"robot_description is over {MAX_MODEL_BYTES // 10**6} MB.")
        try:
            return self._from_urdf(near, _parse(text))
        except (expat.ExpatError, ValueError) as error:
            raise SpatioError(f"cannot read robot_description: {error}") from error

    def _expand(self, path: Path) -> ElementTree.Element:
        import xacro
        from xacro import substitution_args

        def find(name: str) -> str:
            return str(self.packages.find(name, path).resolve())

        # xacro asks ROS for $(find), and has no other way to be told.
        try:
            with mock.patch.object(substitution_args, "_eval_find", find):
                document = xacro.process_file(str(path), mappings=dict(self.xacro_arguments))
        except xacro.XacroException as error:
            raise ValueError(f"{error} Give its arguments under xacro_arguments.") from error
        return ElementTree.fromstring(document.toxml())

    def _shape(self, link: str, read: Callable[[], np.ndarray]) -> np.ndarray | None:
        try:
            return read()
        except SpatioError as error:
            if self.may_skip is True or link in (self.may_skip or ()):
                return None
            raise SpatioError(
                f"the collision shape of the link {link!r} cannot be read: {error} To go without "
                f"it, so that nothing keeps that link from hitting things, add without_shapes: [{link}]."
            ) from error

    def _from_urdf(self, path: Path, root: ElementTree.Element) -> ModelFile:
        _check_counts(len(root.findall("link")), len(root.findall("link/collision")))
        urdf_values.check_numbers(root)
        hulls: list[tuple[str, np.ndarray | None]] = []
        for link in root.findall("link"):
            name = link.get("name", "")
            for visual in link.findall("visual"):
                link.remove(visual)
            for inertial in link.findall("inertial"):
                urdf_values.settle_inertia(inertial)
            for collision in link.findall("collision"):
                tags = [shape.tag for shape in collision.findall("geometry/*")]
                if len(tags) != 1 or tags[0] == "mesh" or tags[0] not in _SHAPES:
                    link.remove(collision)
                    hulls.append((name, self._shape(name, partial(self._hull, path, collision))))
        mimics, speeds, without_limits = [], {}, []
        for joint in root.findall("joint"):
            name = joint.get("name", "")
            for mimic in joint.findall("mimic"):
                joint.remove(mimic)
                terms = float(mimic.get("multiplier", 1)), float(mimic.get("offset", 0))
                mimics.append(Mimic(name, mimic.get("joint", ""), *terms))
            for limit in joint.findall("limit"):
                if (speed := float(limit.get("velocity", 0))) > 0:
                    speeds[name] = speed
            if not urdf_values.settle_limits(joint):
                without_limits.append(name)
        for other in [part for part in root if part.tag not in ("link", "joint")]:
            root.remove(other)
        ElementTree.SubElement(ElementTree.SubElement(root, "mujoco"), "compiler", _LENIENT)
        spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))
        for number, (name, points) in enumerate(hulls):
            if points is None:
                spec.body(name).add_geom(size=[DOT, 0, 0])
            else:
                spec.add_mesh(name=f"hull{number}", uservert=points.ravel())
                spec.body(name).add_geom(type=_MESH, meshname=f"hull{number}")
        return ModelFile(path, spec.compile(), mimics, speeds, without_limits=without_limits)

    def _hull(self, path: Path, collision: ElementTree.Element) -> np.ndarray:
        """Return a URDF collision mesh's hull in its link's frame."""

        def triple(element: ElementTree.Element | None, key: str, default: str) -> np.ndarray:
            return np.array(
                (default if element is None else element.get(key, default)).split(), float
            )

        mesh, origin = collision.find("geometry/mesh"), collision.find("origin")
        if len(collision.findall("geometry/*")) > 1:
            raise SpatioError("it has several shapes. Give each a <collision> of its own.")
        if mesh is None:
            raise SpatioError(f"it is none of {', '.join(_SHAPES)}.")
        file = self.packages.locate(mesh.get("filename", ""), path)
        points = read_hull(file, triple(mesh, "scale", "1 1 1"))
        turn = Rotation.from_euler("xyz", triple(origin, "rpy", "0 0 0"))
        return turn.apply(points) + triple(origin, "xyz", "0 0 0")

    def _from_mjcf(self, path: Path) -> ModelFile:
        spec = read_mjcf(path)
        _check_counts(len(spec.bodies) - 1, len(spec.geoms))
        spec.compiler.boundmass, spec.compiler.boundinertia = 0.001, 1e-6
        spec.compiler.fusestatic = False
        meshes = {mesh.name or Path(mesh.file).stem: mesh for mesh in spec.meshes}
        unused = dict(meshes)
        for body in spec.bodies:
            # A link that is only drawn in simple shapes is still solid.
            solid = [geom for geom in body.geoms if geom.contype or geom.conaffinity] or [
                geom for geom in body.geoms if not geom.meshname
            ]
            for geom in list(body.geoms):
                geom.material, mesh = "", meshes.get(geom.meshname)
                if body.name == "world" or geom not in solid:
                    spec.delete(geom)
                elif mesh is None or self._inline(path.parent / spec.meshdir, mesh, body.name):
                    unused.pop(geom.meshname, None)
                else:
                    spec.delete(geom)
                    body.add_geom(size=[DOT, 0, 0])
        for part in [*unused.values(), *spec.materials, *spec.textures, *spec.pairs, *spec.sensors]:
            spec.delete(part)
        active = [one for one in spec.equalities if one.active]
        # A coupling by a polynomial of a higher degree is no mimic.
        coupled = [one for one in active if one.type == _COUPLING and not one.data[2:5].any()]
        mimics = [Mimic(one.name1, one.name2, one.data[1], one.data[0]) for one in coupled]
        return ModelFile(path, spec.compile(), mimics, {}, len(coupled) < len(active))

    def _inline(self, folder: Path, mesh: mujoco.MjsMesh, link: str) -> bool:
        """Put a mesh's hull in place of its file. Return False if it is skipped."""
        if mesh.file:
            points = self._shape(link, partial(read_hull, folder / mesh.file, mesh.scale))
            if points is None:
                return False
            mesh.name, mesh.file = mesh.name or Path(mesh.file).stem, ""
            mesh.uservert = (points / mesh.scale).ravel()  # MuJoCo scales it again
        return True
