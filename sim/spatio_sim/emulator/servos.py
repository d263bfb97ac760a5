"""Six STS3215 servos: their registers, and the motors that drive the simulated arm."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import mujoco
import numpy as np
from spatio_robot import SO101

from spatio_sim.world.world import World

JOINTS = len(SO101.joints)
OVERHEAT = 4
_TICK = 2 * np.pi / 4096
_FULL_TORQUE = 3.35  # N m
_TOP_SPEED = 4.7  # rad/s
_RESPONSE = 35.0  # rad/s: a servo eases towards its goal, critically damped, about 60 ms behind
_PAST_THE_MODEL = 12  # ticks by which a hand pushes a joint into its end stops


class Register(NamedTuple):
    address: int
    size: int
    sign_bit: int | None = None


MODEL, ID = Register(3, 2), Register(5, 1)
MIN_POSITION, MAX_POSITION, MAX_TORQUE = Register(9, 2), Register(11, 2), Register(16, 2)
PHASE, HOMING_OFFSET = Register(18, 1), Register(31, 2, 11)
TORQUE_ENABLE, GOAL, TORQUE_LIMIT = Register(40, 1), Register(42, 2, 15), Register(48, 2)
POSITION, SPEED, LOAD = Register(56, 2, 15), Register(58, 2, 15), Register(60, 2, 10)
VOLTAGE, TEMPERATURE, STATUS = Register(62, 1), Register(63, 1), Register(65, 1)
_FIRMWARE = Register(0, 2)


@dataclass(frozen=True)
class Flaws:
    """The arm's mechanical errors, in radians, which its readings do not show."""

    offsets: tuple[float, ...] = (0.0,) * JOINTS  # the true angle less the nominal one
    backlash: float = 0.0  # each joint is free by this much either side of its encoder

    @classmethod
    def sample(cls, rng: np.random.Generator) -> Flaws:
        """Draw offsets of up to 3 degrees, with the makers' modelled half degree of backlash."""
        return cls(tuple(np.radians(rng.uniform(-3, 3, JOINTS)).tolist()), float(np.radians(0.5)))


class Servos:
    """Six emulated servos that drive the simulated arm.

    They start as ``lerobot-calibrate`` and a power cycle leave them: calibrated, limp, and with
    goals of 0.
    """

    def __init__(self, world: World, flaws: Flaws) -> None:
        self.memory = [bytearray(256) for _ in range(JOINTS)]
        self._backlash = flaws.backlash
        self._model, self._data = world.model, world.data
        self._shaft = world.joints  # where each servo's controller is steering to
        self._encoder, self._speed = world.joints, np.zeros(JOINTS)
        lower, upper = world.model.jnt_range[:JOINTS].T
        half = np.rint((upper - lower) / 2 / _TICK) + _PAST_THE_MODEL
        middle = 2048 + np.array([40, -25, 60, -80, 0, 500])
        ends = np.column_stack([middle - half, middle + half]).astype(int)
        ends[SO101.joints.index("wrist_roll")] = 0, 4095
        zero = ends.mean(axis=1)
        zero[-1] = ends[-1, 0] - lower[-1] / _TICK
        self._zero = zero - np.array(flaws.offsets) / _TICK
        for joint, (low, high) in enumerate(ends.tolist()):
            settings = {
                _FIRMWARE: 3 + 256 * 10,
                MODEL: 777,
                ID: joint + 1,
                MIN_POSITION: low,
                MAX_POSITION: high,
                MAX_TORQUE: 1000,
                TORQUE_LIMIT: 1000,
                PHASE: 28,
                HOMING_OFFSET: (-1) ** joint * (300 + 170 * joint),
                VOLTAGE: 120,
                TEMPERATURE: 32,
            }
            for register, value in settings.items():
                self.set(joint, register, value)
        self._sense()

    def get(self, joint: int, register: Register) -> int:
        start = register.address
        value = int.from_bytes(self.memory[joint][start : start + register.size], "little")
        sign = 0 if register.sign_bit is None else 1 << register.sign_bit
        return -(value & ~sign) if value & sign else value

    def all(self, register: Register) -> np.ndarray:
        return np.array([self.get(joint, register) for joint in range(JOINTS)])

    def set(self, joint: int, register: Register, value: int) -> None:
        if value < 0 and register.sign_bit is not None:
            value = -value | 1 << register.sign_bit
        start = register.address
        self.memory[joint][start : start + register.size] = value.to_bytes(register.size, "little")

    def lerobot_calibration(self) -> dict[str, dict[str, int]]:
        """The content of the file that ``lerobot-calibrate`` would have written."""
        return {
            name: {
                "id": joint + 1,
                "drive_mode": 0,
                "homing_offset": self.get(joint, HOMING_OFFSET),
                "range_min": self.get(joint, MIN_POSITION),
                "range_max": self.get(joint, MAX_POSITION),
            }
            for joint, name in enumerate(SO101.joints)
        }

    def block(self, joint: int) -> None:
        """Jam a joint where it is."""
        self._model.jnt_range[joint] = self._data.qpos[joint] + np.array([-1e-3, 1e-3])

    def run(self, seconds: float) -> None:
        """Step the physics. Goals are not clamped, since real servos may not clamp them either."""
        data, step = self._data, self._model.opt.timestep
        powered = self.all(TORQUE_ENABLE) == 1
        goal = (self.all(GOAL) - self._zero) * _TICK
        limit = _FULL_TORQUE * np.minimum(self.all(MAX_TORQUE), self.all(TORQUE_LIMIT)) / 1000
        self._model.actuator_forcerange[:] = np.outer(limit * powered, [-1, 1])
        self._model.actuator_ctrllimited[:] = False
        for _ in range(round(seconds / step)):
            joints = data.qpos[:JOINTS]
            pull = _RESPONSE * (_RESPONSE * (goal - self._shaft) - 2 * self._speed)
            self._speed = powered * (self._speed + pull * step).clip(-_TOP_SPEED, _TOP_SPEED)
            self._shaft = np.where(powered, self._shaft + self._speed * step, joints)
            slack = (self._shaft - joints).clip(-self._backlash, self._backlash)
            data.ctrl[:] = self._shaft - slack
            mujoco.mj_step(self._model, data)
            self._encoder = data.qpos[:JOINTS] + slack
        self._sense()

    def _sense(self) -> None:
        readings = {
            POSITION: self._encoder / _TICK + self._zero,
            SPEED: self._data.qvel[:JOINTS] / _TICK,
            LOAD: 1000 * self._data.actuator_force / _FULL_TORQUE,
        }
        for register, values in readings.items():
            for joint, value in enumerate(values):
                self.set(joint, register, round(value))
