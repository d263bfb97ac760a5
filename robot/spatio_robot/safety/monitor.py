"""Telling from its readings that an arm is in trouble. The guard owns one of these."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

import numpy as np

from spatio_robot.errors import OverheatError, SafetyStopError
from spatio_robot.model.arm import JointState

MAX_TRACKING_ERROR = 0.12
MAX_LOAD = 0.9
MAX_TEMPERATURE = 65.0
_LAG = 0.2  # seconds by which a sound servo may trail its commands
_LASTING = 0.15


class Monitor:
    """Detects joints that lag, are overloaded or overheat.

    A condition counts only once it has lasted, so one odd reading or a hard start stops nothing.
    """

    def __init__(self, joints: Sequence[str], mind_heat: bool) -> None:
        self._joints, self._mind_heat = joints, mind_heat
        self.forget()

    def forget(self) -> None:
        self._commands: deque[tuple[float, np.ndarray]] = deque()
        self._since: dict[tuple[str, int], float] = {}

    def check(self, state: JointState, command: np.ndarray, delay: float = 0.0) -> None:
        """Raise ``SafetyStopError`` if a joint has lagged, or been overloaded or hot, too long.

        ``delay`` is the seconds by which the commands may have reached the servos late.
        """
        if self._commands and state.stamp <= self._commands[-1][0]:
            return
        self._commands.append((state.stamp, command))
        while len(self._commands) > 1 and self._commands[1][0] < state.stamp - _LAG - delay:
            self._commands.popleft()
        recent = np.array([joints for _, joints in self._commands])
        behind = np.abs(state.positions - state.positions.clip(recent.min(0), recent.max(0)))
        # The gripper stalls on purpose, on whatever it holds, at a load far below the limit.
        conditions = {"behind": behind[:-1] > MAX_TRACKING_ERROR}
        if state.load is not None:
            conditions["overloaded"] = np.abs(state.load) >= MAX_LOAD
        if state.temperature is not None and self._mind_heat:
            conditions["hot"] = state.temperature >= MAX_TEMPERATURE
        self._since = {
            (name, joint): self._since.get((name, joint), state.stamp)
            for name, flags in conditions.items()
            for joint in np.flatnonzero(flags).tolist()
        }
        for (name, joint), since in self._since.items():
            if state.stamp - since >= _LASTING:
                raise _explain(name, self._joints[joint], behind[joint])


def _explain(condition: str, joint: str, behind: float) -> SafetyStopError:
    if condition == "hot":
        return OverheatError(f"{joint} is overheating. Let it cool.")
    if condition == "overloaded":
        return SafetyStopError(f"{joint} is overloaded. Is something in its way?")
    return SafetyStopError(f"{joint} is {behind:.2f} rad from its command. Is it blocked?")
