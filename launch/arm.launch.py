"""The whole loop on hardware, behind a ros2_control joint trajectory controller."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction

from launch import LaunchDescription

HERE = Path(__file__).parent
ARGUMENTS = {
    "instruction": ("", "An instruction to carry out at start-up."),
    "arm": ("", "so101 (the default), or a YAML file like config/example_arm.yaml."),
    "controller": (
        "joint_trajectory_controller/joint_trajectory",
        "The controller's command topic.",
    ),
    "joint_states": ("", "The arm's JointState topic."),
    "webcam": ("", "The webcam to start unless image is given. Default: /dev/video0."),
}


def start_nodes(context):
    nodes = (
        ["arm", "policy"]
        if context.launch_configurations.get("image")
        else ["arm", "policy", "camera"]
    )
    return [
        IncludeLaunchDescription(str(HERE / "node.launch.py"), launch_arguments=[("node", name)])
        for name in nodes
    ]


def generate_launch_description():
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(key, default_value=value, description=text)
                for key, (value, text) in ARGUMENTS.items()
            ),
            IncludeLaunchDescription(str(HERE / "perception.launch.py")),
            OpaqueFunction(function=start_nodes),
        ]
    )
