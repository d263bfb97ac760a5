"""Whole segments, from the guard to a controller that behaves as ros2_control's does."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spatio_robot import CONTROL_PERIOD, SO101, Guard, JointState, SpatioError, UnsafeCommandError
from spatio_robot.model.trajectory import smooth_path
from spatio_robot.safety.segments import MAX_POINTS, Segment
from spatio_robot.safety.supervisor import Supervisor
from spatio_sim.emulator.trajectory_controller import LateReadings, TrajectoryController

READY, STILL = np.array(SO101.ready), np.zeros(6)
TURNED = READY + np.eye(6)[0] * 1.2
poses = st.tuples(*[st.floats(-1.6, 1.6)] * 5, st.floats(-0.1, 1.7))


@given(st.lists(poses, min_size=1, max_size=3))
def test_a_segment_keeps_every_limit_and_ends_at_rest_on_its_last_target(kinematics, path):
    guard = Guard(kinematics, READY)
    try:
        segment = Segment.admitted(guard, np.repeat(path, 5, axis=0), READY)
    except UnsafeCommandError:
        segment = None
    assert guard.at_rest and np.array_equal(guard.last, READY)
    if segment:
        speeds = (
            np.diff([READY, *segment.positions, segment.positions[-1]], axis=0) / CONTROL_PERIOD
        )
        assert (np.abs(speeds) <= kinematics.speeds + 1e-9).all()
        assert (np.abs(np.diff(speeds, axis=0)) <= kinematics.accelerations / 30 + 1e-9).all()
        assert min(kinematics.parts(one).bottoms.min() for one in segment.positions) > -0.004
        np.testing.assert_allclose(segment.positions[-1], path[-1], atol=1e-4)
        assert not segment.velocities[-1].any()


def test_a_segment_has_a_limit_of_size(kinematics):
    with pytest.raises(UnsafeCommandError, match=str(MAX_POINTS)):
        Segment.admitted(Guard(kinematics, READY), np.tile(READY, (MAX_POINTS + 1, 1)), READY)


class SoftArm:
    """Servos that close a quarter of the gap each tick, behind a controller, and read late."""

    def __init__(self, from_desired=False):
        self.controller = TrajectoryController(SO101.joints, READY, from_desired)
        self.joints, self.now, self._readings = READY, 0.0, LateReadings()

    def send(self, points):
        self.controller.start(SO101.joints, points, (self.joints, STILL), self.now)

    def tick(self):
        self.now += CONTROL_PERIOD / 2
        self.joints = self.joints + (self.controller.sample(self.now) - self.joints) / 4
        return JointState(self._readings.report(self.joints, self.now), self.now)


def run_segment(
    kinematics, starts_after=0.0, delay=0.0, is_blocked=False, speed=1.0, reports=False
):
    arm, supervisor = SoftArm(), Supervisor(kinematics, READY, 0.3)
    segment = supervisor.plan(smooth_path([READY, TURNED], 0.7 * kinematics.speeds), READY)
    supervisor.follow(segment, 0.0)
    is_sent = is_blocked
    while arm.now < segment.duration / speed + 1.5:
        if not is_sent and arm.now >= starts_after:
            timed = segment.times / speed, segment.positions, segment.velocities * speed
            arm.send(list(zip(*timed, strict=True)))
            is_sent = True
        supervisor.keep_alive(arm.now)
        supervisor.keep_pace(delay, speed * arm.now if reports else None, arm.now)
        supervisor.tick(arm.tick(), arm.now)
    return arm, supervisor


def test_a_soft_arm_that_is_read_late_gets_to_the_end_of_a_segment(kinematics):
    arm, supervisor = run_segment(kinematics)
    np.testing.assert_allclose(arm.joints, TURNED, atol=1e-3)
    assert supervisor.state == "moving"


def test_an_arm_that_falls_behind_is_stopped_unless_its_controller_answered_that_late(kinematics):
    assert run_segment(kinematics, starts_after=0.5)[1].state == "estop"
    assert run_segment(kinematics, starts_after=0.5, delay=0.5)[1].state == "moving"
    assert run_segment(kinematics, delay=0.5, is_blocked=True)[1].state == "estop"


@pytest.mark.parametrize("speed", [0.1, 0.4])
def test_a_controller_that_reports_its_progress_may_be_slowed_but_not_blocked(kinematics, speed):
    assert run_segment(kinematics, speed=speed)[1].state == "estop"
    assert run_segment(kinematics, speed=speed, reports=True)[1].state == "moving"
    assert run_segment(kinematics, speed=speed, reports=True, is_blocked=True)[1].state == "estop"


@pytest.mark.parametrize(("from_desired", "keeps_up"), [(False, False), (True, True)])
def test_a_stream_keeps_up_only_if_the_controller_starts_from_its_last_command(
    from_desired, keeps_up
):
    arm, behind = SoftArm(from_desired), 0.0
    for target in smooth_path([READY, TURNED], 1.0):
        arm.send([(2 * CONTROL_PERIOD, target, [])])
        arm.tick(), arm.tick()
        behind = max(behind, np.abs(arm.joints - target).max())
    assert (behind < 0.1) == keeps_up


@pytest.mark.parametrize(
    ("names", "points"),
    [
        ((*SO101.joints, "finger"), [(1, [*READY, 0], [])]),
        (SO101.joints[:-1], [(1, READY[:-1], [])]),
        (SO101.joints, []),
        (SO101.joints, [(1, TURNED, []), (1, READY, [])]),
        (SO101.joints, [(1, TURNED, np.ones(6))]),
    ],
    ids=["foreign", "partial", "empty", "unordered", "moving at its end"],
)
def test_the_emulated_controller_drops_what_the_real_one_drops(names, points):
    controller = TrajectoryController(SO101.joints, READY, False)
    with pytest.raises(SpatioError):
        controller.start(names, points, (READY, STILL), 0.0)
    np.testing.assert_array_equal(controller.sample(5.0), READY)
