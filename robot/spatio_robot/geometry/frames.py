"""Rigid transforms. A pose named ``a_from_b`` maps points in frame b to frame a."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation


def frozen_array(values: ArrayLike) -> np.ndarray:
    """A read-only float64 copy."""
    array = np.array(values, dtype=np.float64)
    array.setflags(write=False)
    return array


@dataclass(frozen=True, eq=False)
class Pose:
    """A (3, 3) rotation followed by a (3,) translation in metres."""

    rotation: np.ndarray
    translation: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "rotation", frozen_array(self.rotation).reshape(3, 3))
        object.__setattr__(self, "translation", frozen_array(self.translation).reshape(3))

    @classmethod
    def from_quaternion(cls, translation: ArrayLike, quaternion_xyzw: ArrayLike) -> Pose:
        rotation = Rotation.from_quat(np.array(quaternion_xyzw, dtype=float))
        return cls(rotation.as_matrix(), np.asarray(translation))

    @classmethod
    def looking_at(cls, eye: ArrayLike, target: ArrayLike, roll: float = 0.0) -> Pose:
        """Return the pose of a camera at ``eye`` that looks at ``target``, in a z-up world.

        The pose is the optical frame's: x right, y down and z forward. ``roll`` is in radians.
        """
        forward = np.subtract(target, eye, dtype=float)
        forward /= np.linalg.norm(forward)
        right = np.cross(forward, [0.0, 0.0, 1.0])
        right /= np.linalg.norm(right)
        level = np.column_stack([right, np.cross(forward, right), forward])
        return cls(level @ Rotation.from_euler("z", roll).as_matrix(), np.asarray(eye))

    @property
    def quaternion_xyzw(self) -> np.ndarray:
        return Rotation.from_matrix(self.rotation.copy()).as_quat()

    @property
    def quaternion_wxyz(self) -> np.ndarray:
        """The rotation as a quaternion in MuJoCo's order."""
        return np.roll(self.quaternion_xyzw, 1)

    def inverse(self) -> Pose:
        return Pose(self.rotation.T, -self.rotation.T @ self.translation)

    def apply(self, points: ArrayLike) -> np.ndarray:
        """Transform (..., 3) points."""
        return np.asarray(points) @ self.rotation.T + self.translation

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pose) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def _values(self) -> tuple[float, ...]:
        return (*self.rotation.flat, *self.translation)

    def __matmul__(self, other: Pose) -> Pose:
        return Pose(self.rotation @ other.rotation, self.apply(other.translation))
