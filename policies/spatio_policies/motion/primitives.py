"""The motions that skills are made of.

A motion is a generator that yields one joint target per control period. So it reads from top to
bottom, and yet never blocks the control loop while it waits for perception.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import Protocol, TypeVar

import numpy as np
from spatio_robot import CONTROL_PERIOD, JointState, Kinematics, SafetyStopError
from spatio_robot.model.trajectory import smooth_path
from spatio_robot.safety.parking import ARRIVED, way_up

from spatio_policies.interfaces import GiveUpError, Outcome
from spatio_policies.motion.approach import LETTING_GO, ApproachPath
from spatio_policies.motion.contact import GRAVITY, ContactWatch

T = TypeVar("T")
Motion = Generator[np.ndarray, None, T]

TRAVEL, CAREFUL = 0.7, 0.35  # shares of each joint's top speed
_DESCENT, _PUSHING = 0.075, 0.04  # metres a second, on average
_BRAKING = 6  # control periods in which a move that is broken off slows to a stop
_PATIENCE = 6  # control periods for which a descent waits for an arm that is behind
_STILL = 5  # control periods for which the arm stands before its load is read
_STRAIN, _STRAINED = 0.85, 2  # the share of a motor's full torque, and control periods at it
_YIELDING, _MOST_GIVEN = 0.6, 8  # likewise, for a closing gripper to give way
LOW = 0.08  # a tool below this height could sweep objects aside
# Contact within so many metres of a descent's end is with what was expected there.
_NEAR_GRASP, _NEAR_RELEASE = 0.008, 0.03


class Ending(Enum):
    ARRIVED = auto()
    BROKEN_OFF = auto()
    BLOCKED = auto()


class StrainError(GiveUpError):
    """A motor was near its full torque, and the arm has given way."""


class Router(Protocol):
    def route(
        self, start: np.ndarray, goal: np.ndarray, held: ApproachPath | None = None
    ) -> list[np.ndarray] | None:
        """Return collision-free joint waypoints up to the goal, or None."""

    def is_clear(self, waypoints: np.ndarray) -> bool:
        """Return whether (N, joints) waypoints hit nothing except what they start in."""


class MotionPrimitives:
    """Generates the joint targets of moves, grasps, pushes and releases.

    The caller keeps ``state`` and ``command`` at the latest reading and target. With no ``router``
    the arm moves straight. ``after`` is the previous instance, which may have left the arm low, or
    holding something.
    """

    state: JointState
    command: np.ndarray
    # The rest of the motion that the latest target belongs to. Whoever runs it clears this each step.
    ahead: np.ndarray | None = None

    def __init__(
        self,
        kinematics: Kinematics,
        router: Router | None = None,
        after: MotionPrimitives | None = None,
    ) -> None:
        self.kinematics, self._router = kinematics, router
        self._gripper = kinematics.description.gripper
        self.held: ApproachPath | None = after.held if after else None  # how it was picked up
        # The descent that the arm is on, while it is among objects.
        self._descent: Sequence[np.ndarray] | None = after._descent if after else None
        # The jaw's value before it began to close, until the object has left its place.
        self._open_jaw: float | None = after._open_jaw if after else None
        self._empty_load: np.ndarray | None = None
        self.activity, self.has_moved = "starting", False

    @property
    def is_holding(self) -> bool:
        closed = self._gripper.closed
        return bool(
            abs(self.state.positions[-1] - closed) > abs(self._gripper.empty_below - closed)
        )

    @property
    def has_work_left(self) -> bool:
        return self.held is not None or self._descent is not None

    def finish_earlier_work(self) -> Motion[None]:
        """Rise from among the objects, and put back whatever is still in the gripper."""
        yield from self.rise_clear()
        if self.held and self.is_holding:
            yield from self.travel(self.held.descent[0])
            yield from self.put_back()
        yield from self.go_home()

    def rise_clear(self) -> Motion[None]:
        """Leave a descent that was broken off. A thing that has not left its place yet is let go."""
        self.activity = "clearing up"
        if self._open_jaw is not None:
            yield from self.move([self.command], CAREFUL, self._open_jaw)
            self._open_jaw = None
        if self._descent is not None:
            yield from self._rise(self._descent)

    def put_back(self) -> Motion[None]:
        """Set down what is held where it was picked up. The arm must be above that place."""
        if self.held and not (yield from self.set_down(self.held)):
            reason = "Something is where the object was, so it is still in the gripper."
            raise GiveUpError(Outcome("blocked", reason))

    def reach(
        self, grasp: ApproachPath, label: str, unless: Callable[[], bool] = lambda: False
    ) -> Motion[Ending]:
        """Travel to the object, descend and close the gripper. On failure the arm rises again."""
        gripper, above = self._gripper, grasp.descent[0]
        self.activity = f"reaching for the {label}"
        opening = gripper.closed + grasp.opening * (gripper.open - gripper.closed)
        if not (yield from self.travel(above, opening, unless)):
            return Ending.BROKEN_OFF
        self._descent, self._empty_load = grasp.descent, (yield from self._still_load())
        ending = yield from self._lower(grasp.descent, _NEAR_GRASP, unless)
        if ending is Ending.ARRIVED:
            self.activity = f"grasping the {label}"
            ending = yield from self._close(grasp, unless)
            if ending is Ending.ARRIVED:
                return ending
        yield from self._rise(grasp.descent)
        return ending

    def push(self, path: ApproachPath, stroke: Sequence[np.ndarray], label: str) -> Motion[bool]:
        """Come down beside a thing, follow the stroke, and go back the same way. False if blocked."""
        gripper, self.activity = self._gripper, f"pushing the {label}"
        opening = gripper.closed + path.opening * (gripper.open - gripper.closed)
        yield from self.travel(path.descent[0], opening)
        self._descent = path.descent
        is_down = (yield from self._lower(path.descent, _NEAR_GRASP)) is Ending.ARRIVED
        if is_down:
            ends = self.kinematics.tool_poses(np.array([self.command, stroke[-1]]))[0]
            seconds = float(np.linalg.norm(ends[1] - ends[0])) / _PUSHING
            yield from self.move(stroke, CAREFUL, at_least=seconds)
            yield from self.move([*stroke[-2::-1], path.descent[-1]], CAREFUL)
        yield from self._rise(path.descent)
        return is_down

    def _close(self, grasp: ApproachPath, unless: Callable[[], bool]) -> Motion[Ending]:
        start = self.command
        try:
            across = start + grasp.across - grasp.descent[-1]
            if not (yield from self.move([across], CAREFUL, at_least=0.25, unless=unless)):
                return Ending.BROKEN_OFF
            self._open_jaw = float(start[-1])
            yield from self._squeeze(grasp)
        except StrainError:
            yield from self.move([start], CAREFUL, start[-1])
            self._open_jaw = None
            return Ending.BLOCKED
        return Ending.ARRIVED

    def _squeeze(self, grasp: ApproachPath) -> Motion[None]:
        """Close the gripper, and rise a little if the arm comes under load.

        A swinging jaw can wedge an object against the table.
        """
        up, given = grasp.descent[-2] - grasp.descent[-1], 0
        up[-1] = 0
        for command in self._along(self._timed([self.command], TRAVEL, self._gripper.closed, 0.9)):
            given += self._load > _YIELDING
            if given > _MOST_GIVEN or self._load > _STRAIN:
                yield from self._give_way()
                raise StrainError(Outcome("blocked", "The gripper jammed as it closed."))
            yield command + up * given / (2 * _MOST_GIVEN)

    def lift(self, grasp: ApproachPath, label: str) -> Motion[None]:
        self.held, self.activity = grasp, f"lifting the {label}"
        open_jaw, self._open_jaw = self._open_jaw, None
        try:
            yield from self._rise(grasp.descent)
        except StrainError as error:
            yield from self._lower([self.command, grasp.across], np.inf)
            self.held, self._open_jaw = None, open_jaw
            yield from self.finish_earlier_work()
            reason = f"The {label} is stuck or too heavy: it took a motor's full torque to lift."
            raise GiveUpError(Outcome("impossible", reason)) from error

    def weigh(self) -> Motion[float | None]:
        """Return the kilograms that were just lifted, if the motors report their load."""
        load = yield from self._still_load()
        if load is None or self._empty_load is None:
            return None
        force = self.kinematics.downward_force(self.state.positions, load - self._empty_load)
        return force / GRAVITY

    def set_down(self, release: ApproachPath) -> Motion[bool]:
        """Lower what is held, let go, and rise. If it meets something early, keep it and return False."""
        self.activity, self._descent = "setting it down", release.descent
        ending = yield from self._lower(release.descent, _NEAR_RELEASE)
        if ending is Ending.BLOCKED:
            yield from self._rise(release.descent)
            return False
        aside = (release.across - release.descent[-1]) * (release is not self.held)
        # A container's wall may keep the jaw from opening, so it is tried again higher up.
        for higher in (*self._above(release.descent)[1:], None):
            if (yield from self._let_go(aside)):
                break
            if higher is None:
                raise SafetyStopError("The gripper did not open. Is it jammed?")
            yield from self.move([higher], CAREFUL, jaw=self._gripper.closed)
        self.held = None
        yield from self._rise([release.descent[0], *(pose + aside for pose in release.descent[1:])])
        return True

    def _let_go(self, aside: np.ndarray) -> Motion[bool]:
        # The jaw is stalled short of its command. Opening from the command would fling it open.
        stalled, jaw = self.state.positions[-1], self.kinematics.jaw
        yield from self.move([self.command], TRAVEL, jaw=stalled, at_least=0.2)
        opened = jaw.value_for(jaw.gap_at(stalled) + LETTING_GO)
        with suppress(StrainError):
            yield from self.move([self.command + aside], CAREFUL, jaw=opened, at_least=0.5)
        yield from [self.command] * _STILL
        return not abs(self.state.positions[-1] - opened) > 0.6 * abs(opened - stalled) > 1e-3

    def unfold(self) -> Motion[None]:
        kinematics, router = self.kinematics, self._router
        if self._height(self.command) < kinematics.description.workspace.table_height + LOW:
            self.activity = "unfolding"
            way = way_up(kinematics, self.command, *([router.is_clear] if router else []))
            for waypoint in way[:-1]:
                yield from self.move([waypoint], TRAVEL)
            if len(way) > 1:
                yield from self.move(way[-1:], TRAVEL)
            else:
                yield from self.travel(way[0])

    def go_home(self) -> Motion[None]:
        self.activity = "moving clear"
        self.held = self._descent = None
        home = np.array(self.kinematics.description.home)
        yield from self.travel(home, home[-1])

    def travel(
        self,
        target: np.ndarray,
        jaw: float | None = None,
        unless: Callable[[], bool] = lambda: False,
    ) -> Motion[bool]:
        """Move fast by a collision-free route. Return False if ``unless`` breaks the move off."""
        goal = np.append(target[:-1], self.command[-1] if jaw is None else jaw)
        route = self._router.route(self.command, goal, self.held) if self._router else [goal]
        if route is None:
            raise GiveUpError(Outcome("blocked", "Something is in the way, and no route is clear."))
        return (yield from self.move(route, TRAVEL, jaw, unless=unless))

    def move(
        self,
        waypoints: Sequence[np.ndarray],
        speed: float,
        jaw: float | None = None,
        at_least: float = 0.3,
        unless: Callable[[], bool] = lambda: False,
    ) -> Motion[bool]:
        """Follow the waypoints, with the jaw going to ``jaw`` or left as it is, and settle.

        Once ``unless`` holds it brakes along its way, and returns False. If a motor strains, it
        raises ``StrainError``.
        """
        path, strained = self._timed(waypoints, speed, jaw, at_least), 0
        for tick, command in enumerate(self._along(path)):
            yield command
            strained = (strained + 1) * (self._load > _STRAIN)
            if strained == _STRAINED:
                yield from self._give_way()
                raise StrainError(Outcome("blocked", "The arm met something, and backed off."))
            if unless():
                yield from self._brake(path, tick)
                return False
        yield from self._settle()
        return True

    def _give_way(self) -> Motion[None]:
        """Command the measured pose, which takes the load off at once. A grip is kept."""
        for _ in range(_BRAKING):
            here = self.state.positions.clip(self.kinematics.lower, self.kinematics.upper)
            yield np.append(here[:-1], self.command[-1] if self.held else here[-1])

    @property
    def _load(self) -> float:
        return 0.0 if self.state.load is None else float(np.abs(self.state.load[:-1]).max())

    def _timed(
        self, waypoints: Sequence[np.ndarray], speed: float, jaw: float | None, at_least: float
    ) -> np.ndarray:
        kinematics, points = self.kinematics, np.array([self.command, *waypoints])
        points[1:, -1] = self.command[-1] if jaw is None else jaw
        points = points.clip(kinematics.lower, kinematics.upper)
        self.has_moved = True
        return smooth_path(
            points, speed * kinematics.speeds, at_least, kinematics.accelerations / 2
        )

    def _along(self, path: np.ndarray) -> Motion[None]:
        """Yield (T, joints) commands, and keep ``ahead`` at those that are still to come."""
        for tick, command in enumerate(path):
            self.ahead = path[tick + 1 :]
            yield command

    def _brake(self, path: np.ndarray, tick: int) -> Motion[None]:
        slowing, ticks = tick + np.linspace(1, 0, _BRAKING + 1)[1:].cumsum(), np.arange(len(path))
        yield from self._along(np.transpose([np.interp(slowing, ticks, joint) for joint in path.T]))
        yield from self._settle()

    def _settle(self) -> Motion[None]:
        for _ in range(round(1 / CONTROL_PERIOD)):
            if np.abs(self.state.positions - self.command)[:-1].max() < ARRIVED:
                return
            yield self.command
        raise GiveUpError(Outcome("unsafe", "The arm did not get to where it was sent."))

    def _still_load(self) -> Motion[np.ndarray | None]:
        for _ in range(0 if self.state.load is None else _STILL):
            yield self.command
        return self.state.load

    def _height(self, joints: np.ndarray) -> float:
        return float(self.kinematics.tool_pose(joints).translation[2])

    def _above(self, descent: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return the waypoints that are higher than the arm is, from the lowest up."""
        here = self._height(self.command)
        return [pose for pose in descent[::-1] if self._height(pose) > here + 0.004]

    def _rise(self, descent: Sequence[np.ndarray]) -> Motion[None]:
        """Go back up a descent, from wherever on it the arm is."""
        yield from self.move(self._above(descent) or descent[:1], CAREFUL, at_least=0.6)
        self._descent = None

    def _lower(
        self, descent: Sequence[np.ndarray], near: float, unless: Callable[[], bool] = lambda: False
    ) -> Motion[Ending]:
        """Descend slowly, and back off on contact.

        Contact within ``near`` metres of the end counts as arrival.
        """
        yield from self._still_load()
        watch, end = ContactWatch(self.kinematics, self.state, self.command), descent[-1]
        seconds = (self._height(self.command) - self._height(end)) / _DESCENT
        path = self._timed(descent[1:], CAREFUL, None, max(seconds, 0.5))
        path = np.vstack([path, [path[-1]] * 3])
        for tick, command in enumerate(self._along(path)):
            for _ in range(_PATIENCE):
                yield command
                behind, presses = watch.is_behind(self.state, command), watch.presses(self.state)
                if presses or not behind:
                    break
            if behind or presses:
                touched = watch.commanded_height_of(self.state)
                back = path[:tick][::-1]
                is_free = (row for row, one in enumerate(back, 1) if self._height(one) >= touched)
                yield from self._along(back[: next(is_free, None)])
                return Ending.ARRIVED if touched - self._height(end) < near else Ending.BLOCKED
            if unless():
                yield from self._brake(path, tick)
                return Ending.BROKEN_OFF
        yield from self._settle()
        return Ending.ARRIVED
