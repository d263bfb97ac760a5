"""The control loop."""

from __future__ import annotations

from collections.abc import Callable

from spatio_robot import Arm, Guard, UnsafeCommandError

from spatio_policies.policy import Outcome, Policy


def run_policy(
    policy: Policy,
    arm: Arm,
    guard: Guard,
    time_limit: float = 90.0,
    on_tick: Callable[[], None] | None = None,
) -> Outcome:
    """Drive the arm, through the guard, until the policy ends or so many seconds have passed."""
    deadline = arm.read().stamp + time_limit
    while (state := arm.read()).stamp < deadline:
        result = policy.step(state)
        if isinstance(result, Outcome):
            return result
        try:
            command = guard.admit(result)
        except UnsafeCommandError as error:
            return Outcome("unsafe", f"The guard stopped the arm. {error}")
        arm.send(command)
        if on_tick:
            on_tick()
    return Outcome("timeout", f"The task was not finished within {time_limit:.0f} s.")
