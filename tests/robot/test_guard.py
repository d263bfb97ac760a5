from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spatio_robot import (
    CONTROL_PERIOD,
    SO101,
    Guard,
    JointState,
    Kinematics,
    SafetyStopError,
    UnsafeCommandError,
)
from spatio_robot.model.trajectory import smooth_path

wild = st.lists(st.floats(), max_size=8)
plausible = st.tuples(*[st.floats(-1.6, 1.6)] * 5, st.floats(-0.1, 1.7))


@given(st.lists(wild | plausible, min_size=1, max_size=4))
def test_nothing_admitted_breaks_a_limit(kinematics, targets):
    guard, sent = Guard(kinematics, SO101.ready), np.array(SO101.ready)
    step = np.zeros(6)
    for target in (target for target in targets for _ in range(12)):
        try:
            command = guard.admit(target)
        except UnsafeCommandError:
            np.testing.assert_array_equal(guard.last, sent)
            command = guard.brake()
        step, before = command - sent, step
        assert np.abs(step - before).max() <= SO101.max_acceleration * CONTROL_PERIOD**2 + 1e-9
        assert kinematics.extent(command).overlap == 0
        assert np.all((kinematics.lower <= command) & (command <= kinematics.upper))
        assert np.abs(command - sent).max() <= SO101.max_speed * CONTROL_PERIOD + 1e-9
        assert kinematics.extent(command).lowest >= 0
        sent = command


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ([0, 0, 0, np.nan, 0, 0], "finite"),
        ([0, 0, 0], "6 finite"),
        ("up", "finite"),
        ([0, 45, 0, 0, 0, 0], "shoulder_lift"),
        ([0, 0.8, 0.2, 0.6, 0, 0], "into the table"),
        ([0, -1.7, -1.6, -1.0, 0, 0], "workspace"),
        ([0, -1.7, 1.68, -1.0, 0, 0], "into itself"),
    ],
)
def test_a_refusal_names_its_cause(kinematics, target, cause):
    guard = Guard(kinematics, SO101.ready)
    with pytest.raises(UnsafeCommandError, match=cause):
        for _ in range(60):
            guard.admit(target)


def test_an_arm_that_starts_too_low_may_rise_but_not_sink():
    raised_table = replace(SO101, workspace=replace(SO101.workspace, table_height=0.1))
    low = np.array([0, 0.2, 0.2, 1.1, 0, 0])
    guard = Guard(Kinematics(raised_table), low)
    with pytest.raises(UnsafeCommandError, match="table"):
        guard.admit(low + np.array([0, 0.05, 0, 0, 0, 0]))
    assert guard.admit(low - np.array([0, 0.05, 0, 0, 0, 0]))[1] < low[1]


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ({"positions": np.add(SO101.ready, [0, 0, 0.2, 0, 0, 0])}, "elbow_flex is 0.20 rad from"),
        ({"load": np.array([0, 0.95, 0, 0, 0, 0])}, "shoulder_lift is overloaded"),
        ({"temperature": np.array([30, 30, 30, 30, 30, 70])}, "gripper is overheating"),
    ],
)
def test_trouble_stops_the_arm_once_it_lasts_and_until_a_reset(kinematics, trouble, cause):
    guard, ticks = Guard(kinematics, SO101.ready), iter(np.arange(100) * CONTROL_PERIOD)
    gripping = JointState(np.add(SO101.ready, [0, 0, 0, 0, 0, 0.4]), 0, 0.24 * np.eye(6)[5])
    for state in [gripping, gripping, replace(gripping, **trouble)] * 10:
        guard.watch(replace(state, stamp=next(ticks)))
    with pytest.raises(SafetyStopError, match=cause):
        for _ in range(8):
            guard.watch(replace(gripping, **trouble, stamp=next(ticks)))
    with pytest.raises(SafetyStopError, match=cause):
        guard.admit(guard.last)
    guard.reset()
    assert guard.admit(guard.last)[-1] == SO101.ready[-1]


@given(st.lists(plausible, min_size=2, max_size=5))
def test_a_smooth_path_keeps_to_its_speed_and_ends_at_rest_on_the_goal(waypoints):
    path = np.vstack([waypoints[0], smooth_path(np.array(waypoints), speed=1.5)])
    speeds = np.abs(np.diff(path, axis=0)).max(axis=1) / CONTROL_PERIOD
    assert speeds.max() <= 1.5 * 1.02
    assert max(speeds[0], speeds[-1]) < 0.15
    np.testing.assert_allclose(path[-1], waypoints[-1], atol=1e-6)
    assert np.all(
        (path >= np.min(waypoints, axis=0) - 1e-6) & (path <= np.max(waypoints, axis=0) + 1e-6)
    )
