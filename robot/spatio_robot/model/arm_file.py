"""A user's own arm: a YAML file that names its URDF or MJCF and says how it grips."""

from __future__ import annotations

from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat
from scipy.spatial.transform import Rotation

from spatio_robot.errors import SpatioError
from spatio_robot.model.description import SO101, ArmDescription, Gripper, Workspace
from spatio_robot.model.kinematics import TOOL_SITE, Kinematics
from spatio_robot.utils.settings_file import read_yaml, validate

MAX_MODEL_BYTES = 10_000_000
_MAX_SPEED = 7.0
# Kinematics needs neither the masses nor the meshes, which are seldom where the file says.
_LENIENT = {
    "fusestatic": "false",
    "balanceinertia": "true",
    "boundmass": "0.001",
    "boundinertia": "1e-6",
}


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Tool(_Strict):
    link: str
    xyz: tuple[float, float, float] = (0, 0, 0)
    rpy: tuple[float, float, float] = (0, 0, 0)


class _ArmFile(_Strict):
    format_version: int = Field(1, ge=1, le=1)
    model: str
    joints: tuple[str, ...] = Field(min_length=2, max_length=16)
    tool: _Tool
    home: tuple[float, ...]
    ready: tuple[float, ...]
    max_speed: PositiveFloat = Field(le=_MAX_SPEED)
    max_acceleration: PositiveFloat = Field(ArmDescription.max_acceleration, ge=1, le=200)
    gripper: Gripper
    workspace: Workspace


def load_arm(name: str | Path) -> ArmDescription:
    """The built-in "so101", or the arm that a YAML file describes."""
    if name == SO101.name:
        return SO101
    path = Path(name)
    try:
        entry = validate(_ArmFile, read_yaml(path))
        mjcf = _read_model(path.parent / Path(entry.model).expanduser(), entry)
        arm = ArmDescription(
            path.stem,
            mjcf,
            entry.joints,
            entry.home,
            entry.ready,
            entry.max_speed,
            entry.gripper,
            entry.workspace,
            entry.max_acceleration,
        )
        _check(arm)
    except SpatioError as error:
        raise SpatioError(f"{path}: {error}") from error
    return arm


def _read_model(path: Path, entry: _ArmFile) -> str:
    """As MJCF without meshes, with the tool's site added."""
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise SpatioError(
                f"{path} is over {MAX_MODEL_BYTES // 10**6} MB, too large for a model."
            )
        root = ElementTree.parse(path).getroot()
        if any("xacro" in element.tag for element in root.iter()):
            raise SpatioError(f"{path} is xacro. Expand it first: xacro {path.name} > arm.urdf")
        spec = _from_urdf(root) if root.tag == "robot" else _from_mjcf(path)
        for kind, names, present in (
            ("link", [entry.tool.link], spec.bodies),
            ("joint", entry.joints, spec.joints),
        ):
            known = [part.name for part in present]
            for missing in (name for name in names if name not in known):
                raise SpatioError(
                    f"{path.name} has no {kind} {missing!r}. It has: {', '.join(known)}."
                )
        for site in [site for site in spec.sites if site.name == TOOL_SITE]:
            site.name = f"{TOOL_SITE}_of_the_model"
        quaternion = np.roll(Rotation.from_euler("xyz", entry.tool.rpy).as_quat(), 1)
        spec.body(entry.tool.link).add_site(name=TOOL_SITE, pos=entry.tool.xyz, quat=quaternion)
        spec.compile()
        return str(spec.to_xml())
    except (OSError, ElementTree.ParseError, ValueError) as error:
        raise SpatioError(
            f"cannot read the model {path}: {' '.join(str(error).split())}"
        ) from error


def _from_urdf(root: ElementTree.Element) -> mujoco.MjSpec:
    for link in root.findall("link"):
        for part in [*link.findall("visual"), *link.findall("collision")]:
            if part.tag == "visual" or part.find("geometry/mesh") is not None:
                link.remove(part)
    for old in root.findall("mujoco"):
        root.remove(old)
    ElementTree.SubElement(ElementTree.SubElement(root, "mujoco"), "compiler", _LENIENT)
    return _with_marked_links(
        mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))
    )


def _from_mjcf(path: Path) -> mujoco.MjSpec:
    spec = mujoco.MjSpec.from_file(str(path))
    spec.compiler.boundmass, spec.compiler.boundinertia = 0.001, 1e-6
    for geom in list(spec.geoms):
        geom.material = ""
    meshed = [geom for geom in spec.geoms if geom.type == mujoco.mjtGeom.mjGEOM_MESH]
    for part in [*meshed, *spec.meshes, *spec.materials, *spec.textures, *spec.pairs]:
        spec.delete(part)
    return _with_marked_links(spec)


def _with_marked_links(spec: mujoco.MjSpec) -> mujoco.MjSpec:
    """A link with no simple shape gets a dot at its origin, for the guard to keep off the table."""
    for body in spec.bodies[1:]:
        if not body.geoms:
            body.add_geom(size=[1e-4, 0, 0], contype=0, conaffinity=1)
    return spec


def _check(arm: ArmDescription) -> None:
    if len(set(arm.joints)) != len(arm.joints):
        raise SpatioError("joints names a joint twice.")
    kinematics, gripper = Kinematics(arm), arm.gripper
    poses = {"home": arm.home, "ready": arm.ready}
    poses |= {
        f"gripper.{end}": (*arm.home[:-1], getattr(gripper, end)) for end in ("open", "closed")
    }
    for key, pose in poses.items():
        if len(pose) != len(arm.joints):
            raise SpatioError(f"{key} has {len(pose)} values, for {len(arm.joints)} joints.")
        for joint in np.flatnonzero((pose < kinematics.lower) | (pose > kinematics.upper)):
            raise SpatioError(
                f"{key} puts {arm.joints[joint]} outside its limits. Angles are in radians."
            )
    if (
        not min(gripper.open, gripper.closed)
        < gripper.empty_below
        < max(gripper.open, gripper.closed)
    ):
        raise SpatioError("gripper.empty_below must lie between gripper.closed and gripper.open.")
    if kinematics.tool_pose(arm.ready).rotation[2, 2] < 0.5:
        raise SpatioError(
            "at the ready pose, the tool's z axis must point up, from the fingertips to the wrist. Check tool.rpy."
        )
