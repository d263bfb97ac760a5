"""One of Spatio's nodes, with what all of them share. The other launch files include this.

`ros2 launch` may run on a Python without Spatio's packages, so these files import none of them.
"""

import os
from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import TextSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription

CONFIG = Path(__file__).resolve().parent / "config"
DDS_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")

# The launch arguments that are parameters of each node, and the topics that arguments remap.
PARAMETERS = {
    "perception": (
        "model",
        "detector",
        "parser",
        "calibration",
        "find",
        "uncertainty",
        "router",
        "adapter",
    ),
    "policy": (
        "instruction",
        "policy",
        "arm",
        "allow_unfamiliar",
        "uncertainty",
        "router",
        "planner",
    ),
    "arm": ("arm",),
    "so101": ("port", "id", "calibration"),
    "emulator": ("folder", "objects"),
    "camera": ("calibration", "webcam"),
    "simulator": ("task", "objects", "seed", "calibration"),
}
TOPICS = {
    "image": "image",
    "camera_info": "camera_info",
    "depth_sensor": "depth_sensor",
    "joint_states": "joint_states",
    "controller": "controller/joint_trajectory",
}
FILES = ("params_file", "dds_profile")


def parameter(key, text):
    if key in ("use_sim_time", "allow_unfamiliar"):
        if text.lower() not in ("true", "false"):
            raise ValueError(f"{key}:={text} must be true or false.")
        return text.lower() == "true"
    if key == "seed":
        return int(text)
    # As text, so that an instruction such as "no: [wait]" is never read as YAML.
    return ParameterValue([TextSubstitution(text=text)], value_type=str)


def start(context):
    given = {key: value for key, value in context.launch_configurations.items() if value != ""}
    for key in FILES:
        if key in given and not Path(given[key]).expanduser().is_file():
            raise FileNotFoundError(f"{key}:={given[key]} is not a file.")
    name = given["node"]
    overrides = {
        key: parameter(key, given[key])
        for key in (*PARAMETERS[name], "use_sim_time")
        if key in given
    }
    profile = (
        given.get("dds_profile")
        or os.environ.get(DDS_VARIABLES[0])
        or os.environ.get(DDS_VARIABLES[1])
    )
    profile = os.path.expanduser(profile or CONFIG / "dds_shared_memory.xml")  # noqa: PTH111
    # One file and not both: where two give a parameter different types, ROS ignores one unsaid.
    file = Path(given.get("params_file", CONFIG / "spatio.yaml")).expanduser()
    common = {
        "namespace": given.get("namespace"),
        "output": "screen",
        "additional_env": dict.fromkeys(DDS_VARIABLES, profile),
    }
    actions = [
        Node(
            package="spatio_robotics",
            executable=f"{name}_node",
            name="arm" if name == "so101" else name,
            parameters=[file, overrides],
            remappings=[(topic, given[key]) for key, topic in TOPICS.items() if key in given],
            # The model finishes its pass, and an SO-101 parks, before it exits.
            sigterm_timeout="30",
            **common,
        )
    ]
    if name == "perception" and given.get("rviz", "").lower() == "true":
        arguments = ["-d", str(CONFIG / "spatio.rviz"), "-f", given.get("rviz_frame", "base_link")]
        clock = {"use_sim_time": overrides.get("use_sim_time", False)}
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=arguments,
                parameters=[clock],
                **common,
            )
        )
    return actions


def generate_launch_description():
    arguments = {
        "namespace": "The nodes' namespace.",
        "params_file": "A parameter file, in place of config/spatio.yaml, which has the defaults.",
        "use_sim_time": "true to follow /clock.",
        "dds_profile": "A Fast DDS profile. Default: the environment's, or else the shared-memory one.",
    }
    declared = [
        DeclareLaunchArgument(key, default_value="", description=text)
        for key, text in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
