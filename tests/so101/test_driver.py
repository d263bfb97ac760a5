import json
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from spatio_robot import CONTROL_PERIOD, SO101, Guard, SpatioError, UnsafeCommandError
from spatio_robot.drivers.so101.driver import SO101Arm
from spatio_robot.safety.parking import follow, plan_path, raised
from spatio_sim.emulator import servos as registers
from spatio_sim.emulator.protocol import answer, take_requests

TICK = 2 * np.pi / 4096


def connect(rig, calibration=None):
    return closing(SO101Arm(rig.line.port, str(rig.ranges_file), calibration, rig))


def go(arm, guard, target):
    route = [raised(arm.kinematics, guard.last), target]
    follow(arm, guard, plan_path(arm.kinematics, guard.last, route, 2.0))


def test_the_emulator_answers_the_makers_example_packets(rig):
    def replies(packet):
        requests = take_requests(bytearray.fromhex(packet))
        return [reply.hex(" ") for request in requests for reply in answer(rig.servos, request)]

    assert replies("ff ff 01 02 01 fb") == ["ff ff 01 02 00 fc"]
    assert replies("00 ff ff ff 01 02 01 00 ff ff 01 04 02 03 02 f3" + " 00" * 2) == [
        "ff ff 01 04 00 09 03 ee"
    ]
    assert replies("ff ff fe 07 83 2a 02 01 00 08 42") == []
    assert rig.servos.get(0, registers.GOAL) == 2048


def test_stock_lerobot_connects_to_the_emulator_and_agrees_on_the_angles(rig):
    from lerobot.robots.so_follower import SO101Follower, SO101FollowerConfig

    with connect(rig) as arm:
        ours = arm.read().positions
    config = SO101FollowerConfig(
        port=rig.line.port, id=rig.ranges_file.stem, calibration_dir=rig.ranges_file.parent
    )
    with SO101Follower(config) as follower:
        theirs = list(follower.get_observation().values())
    np.testing.assert_allclose(np.degrees(ours[:5]), theirs[:5], atol=0.05)
    np.testing.assert_allclose(ours, rig.world.joints, atol=2 * TICK)


def test_connecting_writes_nothing_and_torque_never_meets_an_old_goal(rig, wire):
    with connect(rig) as arm:
        assert not wire.goals
        arm.engage()
    assert wire.torques[-1].all()
    assert np.abs(np.subtract(wire.goals, wire.positions) * wire.torques).max() <= 1


def test_reconnecting_never_drops_a_held_arm_or_its_grip(rig, wire):
    with connect(rig) as arm:
        go(arm, Guard(arm.kinematics, arm.engage()), np.array(SO101.home))
    rig.sleep_until(rig.now() + 0.5)
    before, grip = rig.world.joints, wire.goals[-1][-1]
    wire.torques.clear()
    rig.line.noise = 0.05
    with connect(rig) as arm:
        arm.engage()
        rig.sleep_until(rig.now() + 1)
    assert np.all(wire.torques)
    assert wire.goals[-1][-1] == grip
    np.testing.assert_allclose(rig.world.joints, before, atol=0.01)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (None, "elbow_flex: it is missing"),
        ({"homing_offset": 5}, "elbow_flex: the calibration in the servo differs"),
        ({"range_min": 3, "range_max": 4094}, "elbow_flex: .* crosses the 0/4095 seam"),
        ({"range_min": 3000, "range_max": 1100}, "elbow_flex: .* crosses the 0/4095 seam"),
        ({"range_min": 2000, "range_max": 2300}, "elbow_flex: its span of 26 degrees"),
        ({"range_min": "low"}, "elbow_flex: range_min"),
        ({"id": 4}, "elbow_flex: .* has id 3"),
    ],
)
def test_a_doubtful_calibration_is_refused_by_joint(rig, wire, change, cause):
    content = json.loads(rig.ranges_file.read_text())
    entry = content.pop("elbow_flex")
    rig.ranges_file.write_text(
        json.dumps(content | ({"elbow_flex": entry | change} if change else {}))
    )
    with pytest.raises(SpatioError, match=cause):
        connect(rig)
    assert not wire.goals


def test_other_set_up_faults_name_their_cause(rig, tmp_path):
    with pytest.raises(SpatioError, match="no LeRobot calibration for shoulder_pan"):
        SO101Arm(rig.line.port, str(tmp_path / "none.json"))
    with pytest.raises(SpatioError, match="Cannot open the arm's port"):
        SO101Arm(str(tmp_path / "ttyACM0"), str(rig.ranges_file))
    with pytest.raises(SpatioError, match="another LeRobot calibration"):
        connect(rig, replace(rig.true_calibration(), servo_ranges="0123456789ab"))
    rig.line.mute = {4}
    with pytest.raises(SpatioError, match=r"wrist_flex \(servo 4\) does not answer"):
        connect(rig)


def test_a_late_reply_never_passes_for_a_fresh_one(rig, arm):
    guard = Guard(arm.kinematics, arm.engage())
    go(arm, guard, np.array(SO101.home))
    rig.line.noise, fresh = 0.05, []
    for tick in range(300):
        asked, truth = rig.now(), rig.world.joints
        state = arm.read()
        if state.stamp >= asked:
            fresh.append(np.abs(state.positions - truth).max())
        arm.send(guard.admit(SO101.home + 0.5 * np.sin(tick / 8) * np.array([1, 0, 0, 0, 1, 1])))
    assert 200 < len(fresh) < 300
    assert max(fresh) < 2 * TICK


plausible = st.tuples(*[st.floats(-1.6, 1.6)] * 5, st.floats(-0.1, 1.7))
targets = st.one_of(
    plausible,
    plausible.map(np.degrees),
    st.lists(st.floats(), max_size=8),
    st.lists(st.sampled_from([0.0, np.nan, np.inf, -np.inf, 1e300]), min_size=6, max_size=6),
)


def test_no_goal_on_the_wire_ever_breaks_a_limit(rig, wire, arm, kinematics):
    guard = Guard(arm.kinematics, arm.engage())
    go(arm, guard, np.array(SO101.home))
    first = len(wire.goals)

    @settings(max_examples=150, suppress_health_check=list(HealthCheck))
    @given(targets, st.integers(1, 15))
    def send(target, ticks):
        for _ in range(ticks):
            command = None
            with suppress(UnsafeCommandError):
                command = guard.admit(target)
            arm.send(guard.brake() if command is None else command)

    send()
    rig.line.pump()
    ticks, period = np.array(wire.goals[first:]), np.diff(wire.times[first:]).min()
    low, high = (rig.servos.all(end) for end in (registers.MIN_POSITION, registers.MAX_POSITION))
    assert np.all((low <= ticks) & (ticks <= high))
    assert np.ptp(ticks, axis=0).min() > 500
    assert period >= CONTROL_PERIOD - 1e-9
    assert np.abs(np.diff(ticks, axis=0)).max() <= SO101.max_speed * period / TICK + 1
    assert np.abs(np.diff(ticks, 2, axis=0)).max() <= SO101.max_acceleration * period**2 / TICK + 2
    angles = (ticks - (low + high) / 2) * TICK
    angles[:, -1] = (ticks[:, -1] - low[-1]) * TICK + kinematics.lower[-1]
    extents = [kinematics.extent(joints) for joints in angles]
    assert min(extent.lowest for extent in extents) > -0.001
    assert max(extent.overlap for extent in extents) < 0.001
