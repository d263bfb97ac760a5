"""Simulator, perception and policy, with the shipped model, through the topics alone."""

import pytest
from sensor_msgs.msg import JointState
from std_msgs.msg import String


def support_of(stack, name):
    return next(
        thing["on"] for thing in stack.next("sim/truth")["objects"] if thing["name"] == name
    )


@pytest.mark.thorough
def test_a_place_episode_succeeds_on_simulated_time_and_ctrl_c_is_clean(stack):
    stack.start_simulation(use_sim_time=True)
    assert stack.outcome(stack.instruct("put the mug in the bowl"))["outcome"] == "absent"
    assert stack.outcome(stack.instruct(" "))["outcome"] == "rejected"
    outcome = stack.outcome(stack.instruct("put the red cube in the bowl"))
    assert (outcome["state"], support_of(stack, "red cube")) == ("succeeded", "bowl")
    assert outcome["stamp"] < 3600
    assert stack.interrupt() == {"simulator": 0, "perception": 0, "policy": 0}
    assert "Traceback" not in stack.logs()


@pytest.mark.thorough
def test_the_arm_holds_when_perception_dies_and_carries_on_when_it_is_back(stack):
    stack.listen("joint_states", JointState)
    stack.start_simulation(model="tabletop-0.2")
    request = stack.instruct("put the red cube in the bowl")
    stack.status(request, "running", words="reaching")
    stack.kill("perception")
    stack.status(request, "holding", words="heartbeat has stopped")
    assert stack.travel(2) < 0.005
    assert support_of(stack, "red cube") is None
    stack.start("perception", calibration=stack.calibration, model="tabletop-0.2")
    assert (stack.outcome(request)["state"], support_of(stack, "red cube")) == ("succeeded", "bowl")


@pytest.mark.thorough
def test_cancel_and_estop_end_the_work_and_a_later_instruction_takes_over(stack):
    stack.listen("joint_states", JointState)
    stack.start_simulation()
    request = stack.instruct("put the blue cube in the bowl")
    stack.status(request, "running", words="carrying")
    assert stack.call("cancel").success
    assert stack.outcome(request)["outcome"] == "cancelled"
    assert stack.travel(1) < 0.005

    stack.call("estop")
    assert stack.outcome(stack.instruct("pick up the green ball"))["outcome"] == "stopped"
    stack.call("reset")
    assert stack.travel(1) < 0.005

    assert stack.outcome(stack.instruct("put the green ball on the plate"))["state"] == "succeeded"
    assert (support_of(stack, "green ball"), support_of(stack, "blue cube")) == ("plate", None)


@pytest.mark.thorough
def test_one_list_of_modules_reaches_both_nodes(stack):
    stack.listen("scene", String)
    stack.start_simulation(modules="geometric_conformal;nhsic_index:decline=1")
    status = stack.outcome(stack.instruct("pick up the red cube"))
    assert status["outcome"] == "risky" and "region" in status["modules"]["geometric_conformal"]
    assert status["modules"]["nhsic_index"].startswith("declined the red cube")
    assert all(len(thing["region"]) > 10 for thing in stack.next("scene")["objects"])


@pytest.mark.thorough
def test_the_learned_policy_places_on_the_perception_nodes_features(stack):
    stack.start_simulation(policy="learned")
    request = stack.instruct("put the red cube in the bowl")
    stack.status(request, "running", words="following what it learnt")
    assert (stack.outcome(request)["state"], support_of(stack, "red cube")) == ("succeeded", "bowl")
