from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spatio_robot import CONTROL_PERIOD, SO101, Guard, Kinematics, UnsafeCommandError
from spatio_robot.trajectory import smooth_path

wild = st.lists(st.floats(), max_size=8)
plausible = st.tuples(*[st.floats(-1.6, 1.6)] * 5, st.floats(-0.1, 1.7))


@given(st.lists(wild | plausible, min_size=1, max_size=4))
def test_nothing_admitted_breaks_a_limit(kinematics, targets):
    guard, sent = Guard(kinematics, SO101.ready), np.array(SO101.ready)
    for target in (target for target in targets for _ in range(12)):
        try:
            command = guard.admit(target)
        except UnsafeCommandError:
            np.testing.assert_array_equal(guard.last, sent)
            continue
        assert np.all((kinematics.lower <= command) & (command <= kinematics.upper))
        assert np.abs(command - sent).max() <= SO101.max_speed * CONTROL_PERIOD + 1e-9
        assert kinematics.link_corners(command)[..., 2].min() >= 0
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
    ],
)
def test_a_refusal_names_its_cause(kinematics, target, cause):
    guard = Guard(kinematics, SO101.ready)
    with pytest.raises(UnsafeCommandError, match=cause):
        for _ in range(60):
            guard.admit(target)


def test_an_arm_that_starts_too_low_may_rise_but_not_sink():
    raised_table = replace(SO101, workspace=replace(SO101.workspace, table_height=0.1))
    guard = Guard(Kinematics(raised_table), SO101.ready)
    with pytest.raises(UnsafeCommandError, match="table"):
        guard.admit(SO101.ready + np.array([0, 0.05, 0, 0, 0, 0]))
    higher = SO101.ready - np.array([0, 0.05, 0, 0, 0, 0])
    np.testing.assert_allclose(guard.admit(higher), higher)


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
