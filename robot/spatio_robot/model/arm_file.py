"""An arm's YAML file, which names its maker's model and says how it grips."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import mujoco
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, field_validator, model_validator
from scipy.spatial.transform import Rotation

from spatio_robot.errors import SpatioError
from spatio_robot.geometry.frames import Pose
from spatio_robot.model.assembly import Assembly
from spatio_robot.model.description import ArmDescription, Gripper, Workspace
from spatio_robot.model.kinematics import Kinematics
from spatio_robot.model.model_file import Mimic, ModelFile, ModelReader
from spatio_robot.model.resources import Packages
from spatio_robot.model.so101 import SO101
from spatio_robot.utils.settings_file import read_yaml, validate

SHIPPED = {name: Path(__file__).parent / "arms" / f"{name}.yaml" for name in ("panda", "ur5e")}
_MAX_SPEED = 7.0
# Metres, and radians a little over a turn. A larger number was given in millimetres or degrees.
_MAX_OFFSET, _MAX_TABLE, _MAX_REACH, _MAX_ANGLE = 1.0, 2.0, 20.0, 7.0
_HINGE = int(mujoco.mjtJoint.mjJNT_HINGE)
_Speed = Annotated[float, Field(gt=0, le=_MAX_SPEED)]
_Acceleration = Annotated[float, Field(ge=1, le=200)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class _Frame(_Strict):
    link: str
    xyz: tuple[float, float, float] = (0, 0, 0)
    rpy: tuple[float, float, float] = (0, 0, 0)

    @model_validator(mode="after")
    def _in_metres_and_radians(self) -> _Frame:
        if np.abs(self.xyz).max() > _MAX_OFFSET:
            raise ValueError(f"xyz is over {_MAX_OFFSET:g} m. Give it in metres")
        if np.abs(self.rpy).max() > _MAX_ANGLE:
            raise ValueError("rpy is over a whole turn. Give it in radians")
        return self

    @property
    def pose(self) -> Pose:
        return Pose(Rotation.from_euler("xyz", self.rpy).as_matrix(), np.array(self.xyz))


class _Gripper(_Strict):
    open: float
    closed: float
    empty_below: float
    max_width: float = Field(gt=0, le=0.5)
    tip_length: float = Field(ge=0, le=0.3)
    centred: bool = False
    force: float = Field(Gripper.force, gt=0, le=1000)
    model: str | None = None
    mount: _Frame | None = None
    mimic: dict[str, float] = Field(default_factory=dict)


class _ArmFile(_Strict):
    format_version: int = Field(1, ge=1, le=1)
    model: str | None = None
    xacro_arguments: dict[str, str | bool | int | float] = Field(default_factory=dict)
    packages: dict[str, str] = Field(default_factory=dict)
    without_shapes: tuple[str, ...] | bool = False
    base: str | None = None
    joints: tuple[str, ...] = Field(min_length=2, max_length=16)
    tool: _Frame
    home: tuple[float, ...]
    ready: tuple[float, ...]
    max_speed: _Speed | tuple[_Speed, ...] | None = None
    max_acceleration: _Acceleration | tuple[_Acceleration, ...] = ArmDescription.max_acceleration
    payload: PositiveFloat | None = None
    gripper: _Gripper
    workspace: Workspace

    @field_validator("workspace")
    @classmethod
    def _is_a_box_in_metres(cls, box: Workspace) -> Workspace:
        lower, upper = np.array([[*box.lower, box.table_height], [*box.upper, box.ceiling]])
        if abs(box.table_height) > _MAX_TABLE or np.abs([lower, upper]).max() > _MAX_REACH:
            raise ValueError(
                f"it may reach {_MAX_REACH:g} m from the base, and its table_height "
                f"{_MAX_TABLE:g} m. Give it in metres"
            )
        if (lower >= upper).any():
            raise ValueError("lower must be less than upper, and table_height than ceiling")
        return box


def load_arm(name: str | Path, urdf: Callable[[], str] | None = None) -> ArmDescription:
    """Return "so101", "panda", "ur5e", or the arm that a YAML file describes.

    If the file names no model, ``urdf`` is called for the text of one.
    """
    if name == SO101.name:
        return SO101
    path = SHIPPED.get(name, Path(name)) if isinstance(name, str) else name
    if not (path.suffix or path.exists()):
        raise SpatioError(
            f"Unknown arm {str(name)!r}. Give so101, {', '.join(SHIPPED)}, or an arm's YAML file."
        )
    try:
        arm = _describe(path, validate(_ArmFile, read_yaml(path)), urdf)
        _check(arm)
    except (SpatioError, ValueError) as error:  # MuJoCo's errors are ValueErrors
        raise SpatioError(f"{name}: {' '.join(str(error).split())}") from error
    return arm


def _describe(path: Path, entry: _ArmFile, urdf: Callable[[], str] | None) -> ArmDescription:
    if len(set(entry.joints)) != len(entry.joints):
        raise SpatioError("joints names a joint twice.")
    mjcf, own_speeds = _assemble(path, entry, urdf)
    speeds = np.minimum(
        _per_joint(entry, "max_speed", entry.max_speed or _MAX_SPEED),
        [own_speeds.get(joint, _MAX_SPEED) for joint in entry.joints],
    )
    if entry.max_speed is None and (unknown := set(entry.joints) - set(own_speeds)):
        raise SpatioError(f"the model gives no top speed for {min(unknown)}. Add max_speed.")
    accelerations = _per_joint(entry, "max_acceleration", entry.max_acceleration)
    return ArmDescription(
        path.stem,
        mjcf,
        entry.joints,
        entry.home,
        entry.ready,
        float(speeds.max()),
        Gripper(**entry.gripper.model_dump(exclude={"model", "mount", "mimic"})),
        entry.workspace,
        float(accelerations.max()),
        speeds=tuple(speeds.tolist()),
        accelerations=tuple(accelerations.tolist()),
        payload=entry.payload,
    )


def _per_joint(entry: _ArmFile, key: str, value: float | tuple[float, ...]) -> np.ndarray:
    if isinstance(value, tuple) and len(value) != len(entry.joints):
        raise SpatioError(f"{key} has {len(value)} values, for {len(entry.joints)} joints.")
    return np.broadcast_to(value, len(entry.joints))


def _assemble(
    path: Path, entry: _ArmFile, urdf: Callable[[], str] | None
) -> tuple[str, dict[str, float]]:
    """Return the MJCF of the arm with its gripper, and the joints' top speeds that its files give."""
    gripper = entry.gripper
    if (gripper.model is None) != (gripper.mount is None):
        raise SpatioError("gripper.model and gripper.mount go together. Give both, or neither.")
    packages = Packages(
        {name: path.parent / Path(folder).expanduser() for name, folder in entry.packages.items()}
    )
    arguments = {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in entry.xacro_arguments.items()
    }
    reader = ModelReader(packages, arguments, entry.without_shapes)
    files = [reader.read(packages.locate(one, path)) for one in (entry.model, gripper.model) if one]
    if not entry.model:
        if urdf is None:
            raise SpatioError(
                "model is empty. Name a URDF, xacro or MJCF file. Only the ROS nodes can take it "
                "from robot_description."
            )
        files.insert(0, reader.read_urdf(urdf(), path))
    _check_joints(entry, files)
    mimics = [Mimic(name, entry.joints[-1], times) for name, times in gripper.mimic.items()]
    assembly = Assembly(entry.joints, mimics + [one for file in files for one in file.mimics])
    assembly.add_arm(files[0], entry.base)
    if gripper.mount:
        assembly.add_gripper(files[-1], gripper.mount.link, gripper.mount.pose)
    speeds = {joint: speed for file in files for joint, speed in file.speeds.items()}
    return assembly.finish(entry.tool.link, entry.tool.pose), speeds


def _check_joints(entry: _ArmFile, files: list[ModelFile]) -> None:
    """Refuse a model with unclear joint motion: loops, bad limits or mimics of missing joints."""
    if any(file.has_loops for file in files) and not entry.gripper.mimic:
        raise SpatioError(
            "the model closes a linkage with constraints. Under gripper.mimic, give each of the "
            f"linkage's joints with the multiple of {entry.joints[-1]} that it turns by."
        )
    joints = {
        joint.name: joint
        for file in files
        for joint in map(file.model.joint, range(file.model.njnt))
    }
    for file in files:
        for name in (name for name in entry.joints if name in file.without_limits):
            raise SpatioError(
                f"the joint {name!r} needs a lower limit that is less than its upper one, in "
                f'{file.path.name}. A joint that turns without end has type="continuous".'
            )
        for one in file.mimics:
            is_lost = one.leader and one.leader not in joints
            if is_lost and one.follower not in (*entry.joints, *entry.gripper.mimic):
                raise SpatioError(
                    f"the joint {one.follower!r} mimics {one.leader!r}, which is no moving joint. "
                    f"Correct that in {file.path.name}."
                )
    # One joint may turn several times, but not every joint of an arm.
    hinges = [
        joint
        for name, joint in joints.items()
        if name in entry.joints and joint.limited[0] and joint.type[0] == _HINGE
    ]
    if len(hinges) > 1 and all(np.abs(joint.range).max() > _MAX_ANGLE for joint in hinges):
        raise SpatioError("the model's joint limits are all over a turn. Give them in radians.")


def _check(arm: ArmDescription) -> None:
    for key, values in (("home", arm.home), ("ready", arm.ready)):
        if len(values) != len(arm.joints):
            raise SpatioError(f"{key} has {len(values)} values, for {len(arm.joints)} joints.")
    kinematics, gripper = Kinematics(arm), arm.gripper
    poses = {"home": arm.home, "ready": arm.ready}
    poses |= {
        f"gripper.{end}": (*arm.home[:-1], getattr(gripper, end)) for end in ("open", "closed")
    }
    for key, pose in poses.items():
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
    opened, closed = (kinematics.tool_pose(poses[f"gripper.{end}"]) for end in ("open", "closed"))
    if not np.allclose(opened.apply(np.eye(3)), closed.apply(np.eye(3))):
        raise SpatioError(
            f"the tool moves with {arm.joints[-1]}. The last of joints must be the gripper's, and "
            "tool.link a link that does not open or close."
        )
    if (reach := np.abs(np.vstack(kinematics.hulls(arm.home))).max()) > _MAX_REACH:
        raise SpatioError(f"the model reaches {reach:.0f} m from its base. Give it in metres.")
    if kinematics.tool_pose(arm.ready).rotation[2, 2] < 0.5:
        raise SpatioError(
            "at the ready pose, the tool's z axis must point up, from the fingertips to the "
            "wrist. Check tool.rpy, and that the base's z axis is up."
        )
