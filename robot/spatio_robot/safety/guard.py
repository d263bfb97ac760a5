"""The one check that every command passes on its way to an arm."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from spatio_robot.errors import OverheatError, SafetyStopError, UnsafeCommandError
from spatio_robot.model.arm import CONTROL_PERIOD, JointState
from spatio_robot.model.kinematics import Kinematics
from spatio_robot.safety.monitor import Monitor

_ROUNDING = 1e-6
_BOUNDS = ("out of its workspace", "into the table", "into itself")
_JITTER = 0.003  # metres by which two readings of one pose may differ


class Guard:
    """Slows a command that is too fast or too sudden, and refuses one that is otherwise wrong.

    A command is admitted only if the arm can brake from it within all bounds. So after a refusal,
    or when commands stop, sending ``brake()`` until ``at_rest`` is always safe.
    """

    _velocity: np.ndarray

    def __init__(self, kinematics: Kinematics, start: ArrayLike, mind_heat: bool = True) -> None:
        """Start guarding an arm that now stands at the joint angles ``start``."""
        self._kinematics, self._arm = kinematics, kinematics.description
        self._accelerations = kinematics.accelerations
        self._monitor = Monitor(self._arm.joints, mind_heat)
        self.last = self._finite(start)
        self.restart_from(self.last)
        self.stopped: SafetyStopError | None = None
        self._minds_heat_while_stopped = True

    @property
    def at_rest(self) -> bool:
        return not self._velocity.any()

    @property
    def velocity(self) -> np.ndarray:
        """The joint velocities of the last command, in radians a second."""
        return self._velocity.copy()

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that each joint may be sent to.

        An arm that starts out of its limits may stay or come back, and may go no further out.
        """
        lower, upper = self._kinematics.lower, self._kinematics.upper
        return np.minimum(lower, self.last), np.maximum(upper, self.last)

    def admit(self, target: ArrayLike, period: float = CONTROL_PERIOD) -> np.ndarray:
        """Return the command to send towards ``target``, within speed and acceleration limits.

        ``period`` is the seconds since the last command. Raises ``UnsafeCommandError`` if no
        command is safe.
        """
        if self.stopped:
            raise self.stopped
        gap = self._within_limits(self._finite(target)) - self.last
        change = self._accelerations * period
        # Scaling the whole step keeps its direction.
        speed = np.abs(gap) / max(period, (np.abs(gap) / self._kinematics.speeds).max())
        stoppable = np.sqrt(change**2 + 2 * self._accelerations * np.abs(gap)) - change
        velocity = np.clip(
            np.sign(gap) * np.minimum(speed, stoppable),
            self._velocity - change,
            self._velocity + change,
        )
        command = self.last + velocity * period
        self._check_way_to_rest(command, velocity)
        return self.advance(command, velocity)

    def advance(self, command: np.ndarray, velocity: np.ndarray) -> np.ndarray:
        """Record and return a command that was admitted earlier, as part of a segment."""
        self.last, self._velocity = command, velocity
        return command.copy()

    def brake(self, period: float = CONTROL_PERIOD) -> np.ndarray:
        """Return the next command on the quickest way to a standstill."""
        self._velocity = self._slowed(self._velocity, period)
        self.last = self.last + self._velocity * period
        return self.last.copy()

    def watch(self, state: JointState, commanded: bool = True, delay: float = 0.0) -> None:
        """Check a reading, and latch a stop and raise if the arm is in trouble.

        Trouble is lasting overload, overheating or, if ``commanded``, lag behind the commands.
        ``delay`` is the seconds by which the commands may have reached the arm late.
        """
        try:
            if not self.stopped:
                self._monitor.check(state, self.last if commanded else state.positions, delay)
        except SafetyStopError as error:
            self.stop(error, state.positions)
        if self.stopped:
            raise self.stopped

    def watch_heat(self, state: JointState) -> None:
        """Make overheating the cause of the stop if a stopped arm, still powered, gets too hot."""
        if self.stopped and self._minds_heat_while_stopped:
            try:
                self._monitor.check(
                    JointState(state.positions, state.stamp, None, state.temperature),
                    state.positions,
                )
            except OverheatError as error:
                self.stop(error, self.last)

    def stop(self, cause: SafetyStopError, measured: np.ndarray) -> None:
        """Admit nothing until ``reset``. ``last`` becomes the measured pose, so nothing pushes."""
        self.restart_from(measured)
        self.stopped = cause
        # Once is enough: after a failed or interrupted parking, the arm must stay where it is.
        self._minds_heat_while_stopped &= not isinstance(cause, OverheatError)

    def reset(self) -> None:
        self.stopped, self._minds_heat_while_stopped = None, True

    def restart_from(self, measured: np.ndarray, keep_grip: bool = True) -> None:
        """Reset the guard to an arm at rest at the ``measured`` joint angles.

        With ``keep_grip`` the gripper keeps its last command, so that it does not let go.
        """
        self.last = self._finite([*measured[:-1], (self.last if keep_grip else measured)[-1]])
        self._velocity = np.zeros_like(self.last)
        self._monitor.forget()
        self._leeway = [np.array(np.inf)] * len(_BOUNDS)

    def _finite(self, values: ArrayLike) -> np.ndarray:
        count = len(self._arm.joints)
        try:
            joints = np.array(values, dtype=np.float64)
        except (TypeError, ValueError):
            joints = np.empty(0)
        if joints.shape != (count,) or not np.isfinite(joints).all():
            raise UnsafeCommandError(
                f"The arm needs {count} finite joint values, and got {values!r:.120}."
            )
        return joints

    def _within_limits(self, goal: np.ndarray) -> np.ndarray:
        lower, upper = self._kinematics.lower, self._kinematics.upper
        least, most = self.bounds
        for joint in np.flatnonzero((goal < least - _ROUNDING) | (goal > most + _ROUNDING)):
            raise UnsafeCommandError(
                f"{self._arm.joints[joint]} was sent to {goal[joint]:.3f} rad, outside its "
                f"range of {lower[joint]:.3f} to {upper[joint]:.3f}."
            )
        return goal.clip(least, most)

    def _slowed(self, velocity: np.ndarray, period: float) -> np.ndarray:
        change = self._accelerations * period
        return velocity - velocity.clip(-change, change)

    def _check_way_to_rest(self, command: np.ndarray, velocity: np.ndarray) -> None:
        # Braking in finer steps goes further, and in the limit this far.
        way = [command + velocity * np.abs(velocity) / (2 * self._accelerations)]
        while velocity.any():
            way.append(command)
            velocity = self._slowed(velocity, CONTROL_PERIOD)
            command = command + velocity * CONTROL_PERIOD
        # A limp arm lies on the table, and on itself. It may leave, and what it gains it keeps.
        # Each part has a leeway of its own, so that one which always dips lends none to the rest.
        self._leeway = [
            np.minimum(leeway, excess + _JITTER).clip(min=0)
            for leeway, excess in zip(self._leeway, self._excess(self.last), strict=True)
        ]
        for joints in way:
            for bound, excess, leeway in zip(
                _BOUNDS, self._excess(joints), self._leeway, strict=True
            ):
                if (excess > leeway).any():
                    raise UnsafeCommandError(f"The command would take the arm {bound}.")

    def _excess(self, joints: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the metres by which the pose violates each bound, negative where it does not.

        The arrays are for the workspace's faces, each shape against the table, and each link pair.
        """
        box, (tool, bottoms, overlaps) = self._arm.workspace, self._kinematics.parts(joints)
        return box.excess(tool), box.table_height - bottoms, overlaps
