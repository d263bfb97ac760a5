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


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("file", "arguments", "processes"),
    [
        ("sim.launch.py", {"cameras": "both"}, 4),
        ("sim.launch.py", {"cameras": "wrist", "arm": "ur5e", "use_sim_time": "true"}, 4),
        ("arm.launch.py", {"cameras": "wrist", "rehearse": "true"}, 4),
    ],
)
def test_a_simulated_wrist_camera_gets_its_joints_and_its_calibration(
    stack, file, arguments, processes
):
    from std_msgs.msg import String

    for topic in ("scene", "wrist/scene"):
        stack.listen(topic, String)
    launch(stack, file, model="tabletop-0.2", **arguments)
    assert stack.first("wrist/scene", timeout=300)["camera"]["mount"]["link"] == "tool"
    if arguments["cameras"] == "both":
        assert stack.first("scene")["camera"]["mount"] is None
    assert_ends_cleanly(stack, processes)


@pytest.mark.thorough
def test_arm_launch_gives_each_camera_its_own_source(stack, tmp_path):
    launch(
        stack,
        "arm.launch.py",
        arm="ur5e",
        model="tabletop-0.2",
        cameras="both,side",
        image="front",
        wrist_webcam=tmp_path / "unplugged",
        side_image="left/image_raw",
    )
    stack.diagnostic("wrist/camera", "unplugged gives no images")
    for node, topic in (("", "front"), ("wrist/", "wrist/image"), ("side/", "left/image_raw")):
        stack.diagnostic(f"{node}perception", f"no image on {stack.namespace}/{topic} ")
    stack.wait_for(lambda: stack.node.count_subscribers(f"{stack.namespace}/side/heartbeat"))
    assert_ends_cleanly(stack, 6)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"cameras": "both"}, "Give wrist_webcam"),
        ({"cameras": "both", "wrist_webcam": "0"}, "the same webcam"),
        ({"wrist_calibration": "wrist.yaml"}, "needs cameras:=wrist"),
        ({"cameras": "wrist", "calibration": "wrist.yaml"}, "Give wrist_calibration"),
        ({"cameras": "wrist,"}, "must be fixed, wrist, both"),
    ],
)
def test_arm_launch_refuses_cameras_that_do_not_add_up(stack, arguments, words):
    launch(stack, "arm.launch.py", arm="ur5e", **arguments)
    assert stack.processes.pop("launch").wait(60) != 0
    assert words in stack.logs() and "process started" not in stack.logs(), stack.logs()
