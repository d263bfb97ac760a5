"""Moving an arm along planned joint paths, and folding it so that it can be released."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from spatio_robot.errors import OverheatError, SafetyStopError, UnsafeCommandError
from spatio_robot.geometry.frames import Pose
from spatio_robot.model.arm import CONTROL_PERIOD, Arm
from spatio_robot.model.kinematics import Kinematics
from spatio_robot.model.trajectory import smooth_path
from spatio_robot.safety.guard import Guard

PARKING_SPEED, SLOW_SPEED = 1.5, 0.6
ARRIVED = 0.06  # radians. A servo with no integral term sags by a degree or two.
_ARRIVAL_SECONDS = 1.0
_RISE = 0.03

# Given the joints now and a goal, it returns waypoints that miss what is on the table, or None.
Router = Callable[[np.ndarray, np.ndarray], list[np.ndarray] | None]


def raised(kinematics: Kinematics, joints: np.ndarray) -> np.ndarray:
    """Return the home pose, but with the pan and gripper values of ``joints``.

    Since the base does not turn, moving there sweeps nothing aside.
    """
    pose, kept = np.array(kinematics.description.home), [kinematics.pan, -1]
    pose[kept] = joints[kept]
    return pose


def plan_path(
    kinematics: Kinematics, start: np.ndarray, waypoints: Sequence[np.ndarray], speed: float
) -> np.ndarray | None:
    """Return commands that stop at each waypoint in turn, or None if the guard would refuse any."""
    points = [start, *np.clip(waypoints, kinematics.lower, kinematics.upper)]
    speeds = kinematics.speeds.clip(max=speed)
    path = np.concatenate(
        [smooth_path(leg, speeds, 0.1, kinematics.accelerations / 2) for leg in pairwise(points)]
    )
    rehearsal = Guard(kinematics, start)
    try:
        for command in path:
            rehearsal.admit(command)
    except UnsafeCommandError:
        return None
    return path


def follow(
    arm: Arm, guard: Guard, path: np.ndarray, on_tick: Callable[[], None] | None = None
) -> np.ndarray:
    """Drive along a path, and return the measured joints once they show that it has arrived."""
    waiting = round(_ARRIVAL_SECONDS / CONTROL_PERIOD)
    for tick, command in enumerate([*path, *[path[-1]] * waiting]):
        state = arm.read()
        guard.watch(state)
        if tick >= len(path) + 3 and np.abs(state.positions - command)[:-1].max() < ARRIVED:
            return state.positions
        arm.send(guard.admit(command))
        if on_tick:
            on_tick()
    raise SafetyStopError("The arm did not get to where it was sent. Is something in its way?")


def hold(arm: Arm, guard: Guard, cause: SafetyStopError) -> None:
    """Latch a stop, and hold at the measured pose. With no fresh reading, brake on the commands."""
    here = None
    with suppress(SafetyStopError):
        before = arm.read().stamp
        arm.send(guard.brake())
        if (state := arm.read()).stamp > before:
            here = state.positions
    while here is None and not guard.at_rest:
        arm.send(guard.brake())
    guard.stop(cause, guard.last if here is None else here)
    arm.send(guard.last)


def park(
    kinematics: Kinematics,
    arm: Arm,
    guard: Guard,
    pan: float,
    on_tick: Callable[[], None] | None = None,
    router: Router | None = None,
) -> None:
    """Rise, turn the base to ``pan``, and fold. An overheated arm goes slowly.

    With a ``router``, the way is planned round what is on the table. If that fails, or
    ``on_tick`` raises a safety stop, the arm holds and the guard is stopped.
    """
    hot = isinstance(guard.stopped, OverheatError)
    while not guard.at_rest:
        arm.send(guard.brake())
    speed = SLOW_SPEED if hot else PARKING_SPEED
    way = _way_to_rest(kinematics, guard.last, pan, router)
    path = plan_path(kinematics, guard.last, way, speed) if way else None
    if path is None:
        guard.stop(
            stuck := SafetyStopError("There is no safe way to park from this pose."), guard.last
        )
        raise stuck
    # Heat is no reason to stop on the way to cooling down.
    parking = Guard(kinematics, guard.last, mind_heat=False)
    try:
        follow(arm, parking, path, on_tick)
    except SafetyStopError as error:
        hold(arm, parking, error)
        guard.stop(error, parking.last)
        raise
    finally:
        guard.restart_from(parking.last)


def _way_to_rest(
    kinematics: Kinematics, start: np.ndarray, pan: float, router: Router | None
) -> list[np.ndarray] | None:
    rest = np.array(kinematics.description.rest or kinematics.description.home)
    rest[[kinematics.pan, -1]] = pan, start[-1]
    if np.abs(start - rest).max() < 2 * ARRIVED:
        return [start]
    over = raised(kinematics, rest)
    if router is None:
        return [*way_up(kinematics, start), over, rest]
    first, second = router(start, over), router(over, rest)
    return first and second and first + second


def way_up(
    kinematics: Kinematics,
    start: np.ndarray,
    is_clear: Callable[[np.ndarray], bool] = lambda _: True,
) -> list[np.ndarray]:
    """Return waypoints to the ``raised`` pose, by the first of the usual ways that the guard admits.

    ``is_clear`` may rule a way out, given its (N, joints) waypoints from the start.
    """
    tool, top = kinematics.tool_pose(start), raised(kinematics, start)
    above = kinematics.solve(Pose(tool.rotation, tool.translation + _RISE * np.eye(3)[2]), start)
    one_joint_first = np.where(np.eye(len(top), dtype=bool), top, start)[:-1]
    for first in (above, start, *one_joint_first):
        if (
            first is not None
            and is_clear(np.array([start, first, top]))
            and plan_path(kinematics, start, [first, top], PARKING_SPEED) is not None
        ):
            return [first, top]
    return [top]
