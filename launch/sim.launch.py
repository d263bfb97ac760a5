"""The whole loop, with MuJoCo in real time as the arm and its cameras."""

import tempfile
import uuid
from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction

from launch import LaunchDescription

HERE = Path(__file__).parent
ARGUMENTS = {
    "instruction": "An instruction to carry out at start-up.",
    "policy": "skills, learned, or a trained policy's folder.",
    "planner": "Modules, each as NAME[:key=value,...], with semicolons between.",
    "arm": "panda, ur5e or an arm's file, behind emulated controllers. Default: the SO-101.",
    "gripper": "The name of that arm's gripper controller, if it is to have one of its own.",
    "cameras": "fixed, wrist or both. Default: fixed.",
    "objects": 'What is on the table, such as "red cube,bowl".',
    "task": "A task of spatio bench sim, such as place, for that benchmark's tables.",
    "seed": "The first episode's seed.",
}


def node(name):
    return IncludeLaunchDescription(str(HERE / "node.launch.py"), launch_arguments=[("node", name)])


def start_nodes(context):
    settings = context.launch_configurations
    settings["allow_unfamiliar"] = "true"  # nothing real can be hurt
    if settings["cameras"] not in ("", "fixed", "wrist", "both"):
        raise ValueError(f"cameras:={settings['cameras']} must be fixed, wrist or both.")
    has_wrist = settings["cameras"] in ("wrist", "both")
    if not settings.get("machine"):
        # The simulator writes its cameras' calibrations here, for perception.
        for key in ("calibration", "wrist_calibration")[: 1 + has_wrist]:
            name = f"spatio-camera-{uuid.uuid4().hex}.yaml"
            settings[key] = str(Path(tempfile.gettempdir()) / name)
    elif has_wrist:
        raise ValueError("A simulated wrist camera needs the model on the same machine.")
    arm = ["control_simulator", "arm"] if settings["arm"] else ["simulator"]
    return [node(name) for name in (*arm, "policy")]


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
