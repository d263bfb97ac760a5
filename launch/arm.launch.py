"""The whole loop on hardware: an SO-101 on its port, or an arm behind a trajectory controller."""

import atexit
import shutil
import tempfile
from pathlib import Path

from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnProcessIO

from launch import LaunchDescription

HERE = Path(__file__).parent
ARGUMENTS = {
    "instruction": "An instruction to carry out at start-up.",
    "port": "An SO-101's serial port. It needs id too, and calibration or wrist_calibration.",
    "id": "The SO-101's id in LeRobot.",
    "rehearse": "true to use the emulated SO-101 and its cameras.",
    "objects": "What is on a rehearsal's table.",
    "arm": "A ros2_control arm: panda, ur5e, so101, or a file like config/example_arm.yaml.",
    "controller": "Its command topic. Default: joint_trajectory_controller/joint_trajectory.",
    "gripper": "The gripper's action or trajectory topic, if it has a controller of its own.",
    "joint_states": "The arm's JointState topic.",
    "robot_description": "The topic of the arm's URDF, for an arm file that names no model.",
    "webcam": "The webcam to start unless image is given. Default: /dev/video0.",
    "cameras": "fixed, wrist, both, or cameras' names with commas between. Default: fixed.",
    "wrist_webcam": "The wrist's webcam, to start unless wrist_image is given.",
    "policy": "skills, learned, or a trained policy's folder.",
    "planner": "Modules, each as NAME[:key=value,...], with semicolons between.",
    "allow_unfamiliar": "true to move even if the picture is unlike the training set's.",
}


def node(name):
    return IncludeLaunchDescription(str(HERE / "node.launch.py"), launch_arguments=[("node", name)])


def rehearsal(context):
    """The emulator, and the driver once the emulator's port exists."""
    settings = context.launch_configurations
    folder = Path(tempfile.mkdtemp(prefix="spatio-rehearsal-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    if settings["cameras"] in ("wrist", "both"):
        settings["wrist_calibration"] = str(folder / "wrist_calibration.yaml")
    settings.update(
        folder=str(folder),
        port=str(folder / "port"),
        id=str(folder / "ranges.json"),
        calibration=str(folder / "calibration.yaml"),
    )
    waiting = [node("so101")]

    def start_driver(_):
        return waiting.pop() if waiting and (folder / "port").exists() else None

    return [
        RegisterEventHandler(OnProcessIO(on_stderr=start_driver, on_stdout=start_driver)),
        node("emulator"),
    ]


def check_rehearsal(given):
    cameras = given.get("cameras", "fixed")
    if cameras not in ("fixed", "wrist", "both"):
        raise ValueError(f"cameras:={cameras} must be fixed, wrist or both in a rehearsal.")
    if cameras != "fixed" and "machine" in given:
        raise ValueError("A simulated wrist camera needs the model on the same machine.")


def start_nodes(context):
    given = {key: value for key, value in context.launch_configurations.items() if value}
    rehearse = given.get("rehearse", "").lower() == "true"
    if rehearse:
        check_rehearsal(given)
    if given.get("machine") == "model":
        return []
    if rehearse + ("port" in given) + ("arm" in given) != 1:
        raise ValueError(
            "Choose one arm: port:=PORT for an SO-101, arm:=FILE for ros2_control, or rehearse:=true."
        )
    driver = "so101" if "port" in given else "arm"
    nodes = rehearsal(context) if rehearse else [node("camera"), node(driver)]
    return [*nodes, node("policy")]


def generate_launch_description():
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(key, default_value="", description=text)
                for key, text in ARGUMENTS.items()
            ),
            OpaqueFunction(function=start_nodes),
            IncludeLaunchDescription(str(HERE / "perception.launch.py")),
        ]
    )
