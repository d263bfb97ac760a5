"""The arm node against emulated ros2_control controllers with their default settings, in MuJoCo."""

import importlib.util
import signal
import time

import numpy as np
import pytest
import yaml
from harness import CONFIG, HISTORY
from oracle import OBJECTS, PLACE, start_controlled_arm
from sensor_msgs.msg import JointState
from spatio_robot import load_arm
from spatio_robot.ros.messages import header, to_timed_trajectory, to_trajectory
from spatio_robot.ros.plumbing import LATCHED
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

EXAMPLE = str(CONFIG / "example_arm.yaml")
HAS_ACTIONS = importlib.util.find_spec("control_msgs") is not None
needs_actions = pytest.mark.skipif(not HAS_ACTIONS, reason="control_msgs has no wheel")


def states(stack):
    return {status["state"] for status in list(stack.heard["arm_status"])}


@pytest.mark.parametrize("arm", ["panda", pytest.param("ur5e", marks=pytest.mark.thorough)])
def test_a_shipped_arm_places_and_holds_while_its_scenes_cannot_be_trusted(stack, arm):
    stack.listen("plan_markers", MarkerArray, HISTORY)
    oracle = start_controlled_arm(stack, arm, file=f"{arm}_control.yaml")
    oracle.age = 60
    request = stack.instruct(PLACE)
    stack.status(request, "running", words="max_scene_age")
    assert stack.travel(0.2) < 0.002
    cube = stack.next("sim/truth")["objects"][0]["position"]
    oracle.age = 0

    stack.status(request, "running", words="lifting")
    oracle.is_blind = True
    stack.status(request, "holding", words="heartbeat has stopped")
    assert stack.travel(1) < 0.005
    oracle.is_blind = False

    assert (stack.outcome(request)["state"], oracle.is_placed) == ("succeeded", True), stack.logs()
    assert not states(stack) & {"estop", "refused"}
    assert stack.next("arm_status")["interface"] == ("action" if HAS_ACTIONS else "topic")
    _, path, grasp = stack.first("plan_markers", lambda array: len(array.markers) == 3).markers
    fingers = [[point.x, point.y] for point in grasp.points[::3]]
    np.testing.assert_allclose(np.mean(fingers, axis=0), cube[:2], atol=0.005)
    assert min(np.hypot(point.x - cube[0], point.y - cube[1]) for point in path.points) < 0.005
    assert set(stack.interrupt().values()) == {0}
    assert "Traceback" not in stack.logs()


@pytest.mark.thorough
@pytest.mark.parametrize("gripper", ["", "hand/joint_trajectory"])
def test_the_gripper_may_be_in_the_arms_trajectory_controller_or_in_a_second(stack, gripper):
    simulator = {"gripper_type": "JointTrajectory"}
    oracle = start_controlled_arm(stack, EXAMPLE, simulator, gripper=gripper)
    assert stack.outcome(stack.instruct(PLACE))["state"] == "succeeded", stack.logs()
    assert oracle.is_placed


def test_stop_goes_ahead_of_the_queue_and_the_arm_stops_when_its_node_ends(stack):
    start_controlled_arm(stack, EXAMPLE, gripper="hand/gripper_cmd")

    def under_way():
        request = stack.instruct(PLACE)
        stack.status(request, "running", words="reaching")
        stack.next("arm_status", lambda status: status["segment_state"] == "running")
        return request

    running, waiting = under_way(), stack.instruct(PLACE)
    assert stack.outcome(stack.instruct("Stop!"))["state"] == "succeeded"
    assert [stack.outcome(one)["outcome"] for one in (running, waiting)] == ["cancelled"] * 2
    assert stack.travel(0.5) < 0.005

    request = under_way()
    stack.processes["arm"].send_signal(signal.SIGINT)
    assert stack.processes.pop("arm").wait(30) == 0
    assert stack.travel(0.5) < 0.005
    assert stack.outcome(request)["outcome"] == "stopped"


class Commander:
    """Talks to the arm node as the policy node does."""

    def __init__(self, stack, **simulator):
        self.stack, self.arm, self.point = stack, load_arm(EXAMPLE), None
        stack.listen("joint_states", JointState)
        stack.listen("arm_status", String)
        stack.start("control_simulator", arm=EXAMPLE, objects=OBJECTS, **simulator)
        self._plans = stack.publisher("planned_trajectory", JointTrajectory)
        points = stack.publisher("joint_trajectory", JointTrajectory)
        stack.every(1 / 30, lambda: (point := self.point) and points.publish(point))

    def stream(self, target, frame=""):
        point = to_trajectory(self.arm.joints, np.array(target, float), 0, 0.03)
        point.header.frame_id = frame
        self.point = point

    def plan(self, target, seconds):
        """Returns the segment's first state after it was looked at."""
        name, count = f"segment-{time.time()}", round(30 * seconds)
        path = np.linspace(self.joints, target, count)
        plan = to_timed_trajectory(self.arm.joints, np.arange(1, count + 1) / 30, path)
        plan.header = header(time.time(), name)
        self.stream(target, name)
        self.stack.wait_for(self._plans.get_subscription_count)
        self._plans.publish(plan)
        return self.status(
            lambda one: one["segment"] == name and one["segment_state"] not in ("waiting", "sent")
        )

    def status(self, condition):
        return self.stack.first("arm_status", condition)

    @property
    def joints(self):
        return np.array(self.stack.next("joint_states").position)


def test_a_segment_is_checked_whole_and_runs_only_while_it_is_kept_alive(stack):
    commander = Commander(stack, gripper="hand/gripper_cmd")
    stack.start("arm", arm=EXAMPLE, gripper="hand/gripper_cmd")
    commander.status(lambda status: status["state"] == "holding" and status["cannot_stream"])
    home = commander.joints
    turned = home + np.eye(7)[0] * 1.5

    refused = commander.plan([0, 1.4, 1.4, 0, 0.3, 0, 0.03], 3)
    assert refused["segment_state"] == "refused" and "into the table" in refused["reason"]
    commander.stream(turned)
    commander.status(lambda status: "interpolate_from_desired_state" in status["reason"])
    np.testing.assert_allclose(commander.joints, home, atol=0.002)

    for end in ("silence", "estop"):
        before = commander.joints[0]
        assert commander.plan(turned, 10)["segment_state"] == "running"
        stack.wait_for(lambda before=before: commander.joints[0] > before + 0.05)
        if end == "silence":
            commander.point = None
        else:
            assert stack.call("estop").success
        stack.next("arm_status", lambda status: status["segment_state"] == "dropped")
        assert stack.travel(0.5) < 0.005
    assert commander.plan(turned, 1)["segment_state"] == "dropped"

    stack.call("reset")
    commander.plan(turned, 1.5)
    stack.next("arm_status", lambda status: status["segment_state"] == "done")
    stack.travel(0.1)
    np.testing.assert_allclose(commander.joints, turned, atol=0.005)


def test_an_emergency_stop_sends_nothing_to_an_arm_that_something_else_has_moved(stack):
    commander = Commander(stack)
    stack.start("arm", arm=EXAMPLE)
    commander.status(lambda status: status["state"] == "holding")
    commander.plan(commander.joints + np.eye(7)[0] * 0.2, 0.5)
    stack.next("arm_status", lambda status: status["segment_state"] == "done")
    commander.point = None
    stack.next("arm_status", lambda status: status["state"] == "holding")
    stack.listen("controller/joint_trajectory", JointTrajectory)
    elsewhere = np.array(commander.arm.ready)
    other = stack.publisher("controller/joint_trajectory", JointTrajectory)
    stack.wait_for(lambda: other.get_subscription_count() == 2)
    other.publish(to_trajectory(commander.arm.joints, elsewhere, 0, 1.0))
    stack.wait_for(lambda: np.abs(commander.joints - elsewhere).max() < 0.003)
    assert stack.call("estop").success
    assert stack.travel(0.3) < 0.002 and len(stack.heard["controller/joint_trajectory"]) == 1


@needs_actions
def test_a_controller_that_aborts_is_left_holding_where_it_is(stack):
    commander = Commander(stack, gripper="hand/gripper_cmd", path_tolerance=0.01)
    stack.listen("controller/joint_trajectory", JointTrajectory)
    stack.start("arm", arm=EXAMPLE, gripper="hand/gripper_cmd")
    commander.status(
        lambda status: status["state"] == "holding" and status["interface"] == "action"
    )
    commander.plan(commander.joints + np.eye(7)[0] * 1.5, 1)
    assert "path tolerance" in commander.status(lambda one: one["state"] == "estop")["reason"]
    assert stack.travel(0.3) < 0.002 and not stack.heard["controller/joint_trajectory"]


@needs_actions
@pytest.mark.thorough
def test_a_ur_places_with_its_speed_slider_turned_down(stack):
    oracle = start_controlled_arm(stack, "ur5e", {"speed_scaling": 0.3}, file="ur5e_control.yaml")
    stack.listen("planned_trajectory", JointTrajectory)
    request = stack.instruct(PLACE)
    stack.status(request, "running", words="carrying")
    route = np.array([point.positions for point in stack.heard["planned_trajectory"][-1].points])
    oracle.is_blind = True
    stack.status(request, "holding", words="heartbeat has stopped")
    assert stack.travel(0.3) < 0.005
    stack.heard["planned_trajectory"].clear()
    oracle.is_blind = False
    for point in stack.first("planned_trajectory", lambda plan: plan.points).points:
        assert np.abs(route - point.positions).max(axis=1).min() < 0.05
    assert stack.outcome(request)["state"] == "succeeded", stack.logs()
    assert oracle.is_placed


def test_it_streams_to_a_controller_that_is_set_up_for_it_with_the_model_from_its_topic(
    stack, tmp_path
):
    settings = yaml.safe_load((CONFIG / "example_arm.yaml").read_text())
    urdf = (CONFIG / settings.pop("model")).read_text()
    (tmp_path / "no_model.yaml").write_text(yaml.safe_dump(settings))
    remap = {"controller/joint_trajectory": "mine/joint_trajectory"}
    stack.start("arm", remap, arm=str(tmp_path / "no_model.yaml"))
    stack.wait_for(lambda: "waits for" in stack.logs())
    stack.node.create_publisher(String, "robot_description", LATCHED).publish(String(data=urdf))
    said = stack.diagnostic("arm", "Nobody listens on").message
    assert "mine/joint_trajectory" in said and "No joint_states with waist" in said

    commander = Commander(
        stack, controller="mine/joint_trajectory", interpolate_from_desired_state=True
    )
    commander.status(lambda status: status["state"] == "holding")
    commander.stream(commander.arm.ready)
    stack.wait_for(lambda: np.abs(commander.joints - commander.arm.ready).max() < 0.003)
    assert "estop" not in states(stack)


def test_a_driver_with_other_joints_than_the_arm_file_is_named_at_start_up(stack):
    Commander(stack, gripper="hand/gripper_cmd", rename_joints="finger=left_finger")
    stack.start("arm", arm=EXAMPLE)
    said = stack.diagnostic("arm", "would drop commands").message
    assert "No joint_states with finger yet. It has left_finger." in said
