"""The typed action and services, and the packages that a node can do without."""

import numpy as np
import pytest
from harness import CONFIG
from oracle import PLACE, start_controlled_arm
from rclpy.action import ActionClient
from spatio_policies.interfaces import OutcomeCode

actions = pytest.importorskip("spatio_interfaces.action", reason="build it with colcon first")
Execute = actions.ExecuteInstruction
SUCCEEDED, CANCELED, ABORTED = 4, 5, 6


class Goal:
    def __init__(self, stack, client, instruction):
        self._stack, self.feedback = stack, []
        answer = client.send_goal_async(
            Execute.Goal(instruction=instruction), lambda one: self.feedback.append(one.feedback)
        )
        stack.wait_for(answer.done)
        self.handle = answer.result()
        self._ended = self.handle.get_result_async()

    def is_at(self, words):
        self._stack.wait_for(lambda: any(words in one.activity for one in list(self.feedback)))

    def end(self):
        self._stack.wait_for(self._ended.done)
        return self._ended.result().status, self._ended.result().result


def test_the_result_has_a_constant_for_each_outcome():
    for code in set(OutcomeCode) - {OutcomeCode.PLANNED}:
        assert getattr(Execute.Result, code.name) == code.value


def test_goals_wait_their_turn_give_feedback_and_are_cancelled_one_at_a_time(stack):
    oracle = start_controlled_arm(stack, str(CONFIG / "example_arm.yaml"), gripper="hand/command")
    client = ActionClient(stack.node, Execute, "execute_instruction")
    stack.wait_for(client.server_is_ready)
    status, result = Goal(stack, client, " ").end()
    assert (status, result.success, result.outcome) == (ABORTED, False, Execute.Result.REJECTED)

    first, second, third = (Goal(stack, client, PLACE) for _ in range(3))
    first.is_at("reaching")
    for goal in (second, first):
        goal.handle.cancel_goal_async()
        status, result = goal.end()
        assert (status, result.outcome, result.steps_done) == (CANCELED, "cancelled", [])
    assert {one.state for one in second.feedback} <= {Execute.Feedback.QUEUED}

    status, result = third.end()
    assert (status, result.success, oracle.is_placed) == (SUCCEEDED, True, True), stack.logs()
    carrying = next(one for one in third.feedback if "carrying" in one.activity)
    assert (carrying.steps, carrying.current_step) == (result.steps_done, 0)
    assert len(result.steps_done) == 1


def test_without_the_interfaces_a_node_runs_and_says_so_once(stack, tmp_path):
    hidden = "import sys; sys.modules['spatio_interfaces'] = None"
    (tmp_path / "sitecustomize.py").write_text(hidden)
    stack.start("policy", environment={"PYTHONPATH": str(tmp_path)})
    request = stack.instruct(PLACE)
    stack.status(request, "holding", words="No joint_states")
    assert stack.logs().count("Running without spatio_interfaces") == 1

    assert not stack.set_parameter("policy", "give_up_after", -1.0).successful
    assert stack.set_parameter("policy", "give_up_after", 1).successful
    assert stack.outcome(request)["outcome"] == "timeout"


def test_objects_are_published_as_detections_and_frames(stack):
    vision = pytest.importorskip("vision_msgs.msg", reason="vision_msgs has no wheel")
    tf2 = pytest.importorskip("tf2_msgs.msg", reason="tf2_msgs has no wheel")
    from std_msgs.msg import String

    stack.listen("detections", vision.Detection3DArray)
    stack.listen("/tf", tf2.TFMessage)
    stack.listen("sim/truth", String)
    # With no calibration file, the camera's pose can only come from TF.
    stack.start("simulator")
    stack.start("perception", find="the green ball")
    array = stack.first("detections", lambda one: one.header.frame_id == "base_link")
    (ball,) = (
        one
        for one in array.detections
        if "the green ball" in [result.hypothesis.class_id for result in one.results]
    )
    centre = ball.bbox.center.position
    truth = stack.next("sim/truth")["objects"][2]["position"]
    np.testing.assert_allclose([centre.x, centre.y, centre.z], truth, atol=0.008)
    frames = stack.first("/tf", lambda one: one.transforms[0].header == array.header).transforms
    name = f"{stack.namespace[1:]}/spatio_object_{ball.id}"
    assert [one.transform.translation.x for one in frames if one.child_frame_id == name] == [
        centre.x
    ]
