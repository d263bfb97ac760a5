"""Each launch file under the real ``ros2 launch``."""

import shutil

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="ros2 is not on the PATH")


def launch(stack, file, **arguments):
    words = [
        f"{key}:={value}" for key, value in {"namespace": stack.namespace, **arguments}.items()
    ]
    stack.run("launch", ["ros2", "launch", "spatio_robotics", file, *words])


def assert_ends_cleanly(stack, processes):
    assert stack.interrupt() == {"launch": 0}
    log = (stack.folder / "launch.log").read_text()
    assert (log.count("process has finished cleanly"), "Traceback" in log) == (processes, False), (
        log
    )


def test_sim_launch_carries_out_its_instruction(stack):
    from std_msgs.msg import String

    stack.listen("sim/truth", String)
    launch(
        stack,
        "sim.launch.py",
        instruction="robot: put the red cube in the bowl",
        use_sim_time="true",
        seed=2,
    )
    assert stack.outcome("instruction-1")["state"] == "succeeded"
    truth = stack.next("sim/truth")
    assert (truth["seed"], truth["objects"][0]["on"]) == (2, "bowl")
    assert_ends_cleanly(stack, 3)


@pytest.mark.parametrize("arm", ["panda", "ur5e"])
def test_sim_launch_puts_another_arm_behind_its_controllers(stack, arm):
    from std_msgs.msg import String

    stack.listen("sim/truth", String)
    launch(stack, "sim.launch.py", arm=arm, instruction="put the red cube in the bowl")
    assert stack.outcome("instruction-1")["state"] == "succeeded", stack.logs()
    assert stack.next("sim/truth")["objects"][0]["on"] == "bowl"
    assert_ends_cleanly(stack, 4)


def test_arm_launch_knows_a_stock_ur_drivers_names(stack):
    launch(stack, "arm.launch.py", arm="ur5e", image="front")
    said = stack.diagnostic("arm", "There is no gripper").message
    assert "scaled_joint_trajectory_controller" in said and "robotiq_85_left_knuckle_joint" in said
    stack.diagnostic("perception", "camera is silent")
    assert_ends_cleanly(stack, 3)


def test_sim_launch_passes_its_policy_and_modules_on(stack):
    from std_msgs.msg import String

    stack.listen("scene", String)
    launch(
        stack,
        "sim.launch.py",
        instruction="pick up the red cube",
        policy="learned",
        uncertainty="geometric_conformal;nhsic_index:decline=1",
    )
    assert stack.outcome("instruction-1")["outcome"] == "risky"
    assert all(thing["region"] for thing in stack.next("scene")["objects"])
    assert_ends_cleanly(stack, 3)


def test_perception_launch_takes_a_topic_and_a_parameter_file(stack, tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "/**/perception:\n  ros__parameters:\n    camera_timeout: 3\n"
    )
    launch(
        stack, "perception.launch.py", image="/front/image_raw", params_file=tmp_path / "mine.yaml"
    )
    stack.diagnostic("perception", "no image on /front/image_raw for 3 s")
    assert_ends_cleanly(stack, 1)


def test_arm_launch_rehearses_on_the_emulated_so101_and_parks_it_at_the_end(stack):
    from std_msgs.msg import String

    stack.listen("sim/truth", String)
    launch(stack, "arm.launch.py", rehearse="true", instruction="put the red cube in the bowl")
    assert stack.outcome("instruction-1")["state"] == "succeeded", stack.logs()
    assert stack.next("sim/truth")["objects"][0]["on"] == "bowl"
    assert_ends_cleanly(stack, 4)
    assert "The arm is parked and released." in (stack.folder / "launch.log").read_text()


@pytest.mark.parametrize("camera", ["webcam", "image"])
def test_arm_launch_starts_a_webcam_unless_it_is_given_a_topic(stack, tmp_path, camera):
    from harness import CONFIG

    source = tmp_path / "unplugged" if camera == "webcam" else "front"
    launch(
        stack,
        "arm.launch.py",
        arm=CONFIG / "example_arm.yaml",
        controller="mine/joint_trajectory",
        **{camera: source},
    )
    stack.diagnostic("arm", "No joint_states with waist")
    stack.diagnostic("policy", "OK")
    stack.diagnostic("perception", "camera is silent")
    stack.wait_for(lambda: stack.node.count_publishers(f"{stack.namespace}/mine/joint_trajectory"))
    assert_ends_cleanly(stack, 4 if camera == "webcam" else 3)
