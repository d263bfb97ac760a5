"""The whole loop, with MuJoCo in real time as the arm and the camera."""

import tempfile
import uuid
from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, SetLaunchConfiguration

from launch import LaunchDescription

HERE = Path(__file__).parent
ARGUMENTS = {
    "instruction": "An instruction to carry out at start-up.",
    "policy": "skills, learned, or a trained policy's folder.",
    "planner": "Modules, each as NAME[:key=value,...], with semicolons between.",
    "objects": 'What is on the table, such as "red cube,bowl".',
    "task": "A task of spatio bench sim, such as place, for that benchmark's tables.",
    "seed": "The first episode's seed.",
}


def generate_launch_description():
    # The simulator writes its camera's calibration here, for perception to read where tf2 is absent.
    calibration = Path(tempfile.gettempdir()) / f"spatio-camera-{uuid.uuid4().hex}.yaml"
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(key, default_value="", description=text)
                for key, text in ARGUMENTS.items()
            ),
            SetLaunchConfiguration("calibration", str(calibration)),
            SetLaunchConfiguration("allow_unfamiliar", "true"),  # nothing real can be hurt
            IncludeLaunchDescription(str(HERE / "perception.launch.py")),
            IncludeLaunchDescription(
                str(HERE / "node.launch.py"), launch_arguments=[("node", "simulator")]
            ),
            IncludeLaunchDescription(
                str(HERE / "node.launch.py"), launch_arguments=[("node", "policy")]
            ),
        ]
    )
