"""The control loop."""

from __future__ import annotations

from collections.abc import Callable

from spatio_robot import Arm, Guard, SafetyStopError, UnsafeCommandError
from spatio_robot.safety.parking import hold

from spatio_policies.interfaces import Outcome, Policy


def run_policy(
    policy: Policy,
    arm: Arm,
    guard: Guard | None,
    time_limit: float = 90.0,
    on_tick: Callable[[], None] | None = None,
) -> Outcome:
    """Drive the arm, through the guard, until the policy ends or so many seconds have passed.

    For a policy that counts its ``moves_made``, that time starts again with each.
    It ends with the arm at rest. ``on_tick`` may raise ``SafetyStopError`` to stop the arm.
    ``guard`` is None only for an arm that applies one itself, as one behind its own ROS node does.
    """
    deadline, moves = arm.read().stamp + time_limit, 0
    outcome = Outcome("timeout", f"The task was not finished within {time_limit:.0f} s.")
    try:
        try:
            while (state := arm.read()).stamp < deadline:
                if guard:
                    guard.watch(state)
                result = policy.step(state)
                if isinstance(result, Outcome):
                    outcome = result
                    break
                if moves != (moves := getattr(policy, "moves_made", 0)):
                    deadline = state.stamp + time_limit
                arm.send(guard.admit(result) if guard else result)
                if on_tick:
                    on_tick()
        except UnsafeCommandError as error:
            if isinstance(error, SafetyStopError):
                raise
            outcome = Outcome("unsafe", f"The guard stopped the arm. {error}")
        while guard and not guard.at_rest:
            arm.send(guard.brake())
    except SafetyStopError as error:
        if guard:
            hold(arm, guard, error)
        return Outcome("stopped", f"Safety stop. {error}")
    return outcome
