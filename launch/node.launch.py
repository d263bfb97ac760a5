"""One of Spatio's nodes, with what all of them share. The other launch files include this.

`ros2 launch` may run on a Python without Spatio's packages, so these files import none of them.
"""

import os
import re
from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import TextSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription

CONFIG = Path(__file__).resolve().parent / "config"
DDS_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")

SIMULATED = ("task", "objects", "seed", "cameras", "calibration", "wrist_calibration")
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
        "modules",
        "compressed",
        "arm",
    ),
    "policy": (
        "instruction",
        "policy",
        "arm",
        "cameras",
        "allow_unfamiliar",
        "uncertainty",
        "router",
        "planner",
        "modules",
    ),
    "arm": ("arm", "controller", "gripper"),
    "so101": ("port", "id", "calibration", "wrist_calibration"),
    "emulator": ("folder", "objects", "cameras"),
    "camera": ("calibration", "webcam"),
    "simulator": SIMULATED,
    "control_simulator": (*SIMULATED, "arm", "controller", "gripper"),
}
NAMES = {"so101": "arm", "control_simulator": "simulator"}
TOPICS = {
    "image": "image",
    "camera_info": "camera_info",
    "depth_sensor": "depth_sensor",
    "joint_states": "joint_states",
    "robot_description": "robot_description",
}
DEFAULT_CONTROLLER = ("controller/joint_trajectory", "joint_trajectory_controller/joint_trajectory")
FILES = ("params_file", "dds_profile")
# Each camera has these arguments of its own: "image" for the fixed one, and "NAME_image" for others.
PER_CAMERA = ("calibration", "webcam", "image", "camera_info", "depth_sensor")
ARM_TOPICS = ("joint_states", "robot_description")


def parameter(key, text):
    if key in ("use_sim_time", "allow_unfamiliar", "compressed"):
        if text.lower() not in ("true", "false"):
            raise ValueError(f"{key}:={text} must be true or false.")
        return text.lower() == "true"
    if key == "seed":
        return int(text)
    # As text, so that an instruction such as "no: [wait]" is never read as YAML.
    return ParameterValue([TextSubstitution(text=text)], value_type=str)


def is_localhost_only():
    setting = os.environ.get
    is_local = setting("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    return setting("ROS_LOCALHOST_ONLY") == "1" or (is_local and not setting("ROS_STATIC_PEERS"))


def camera_names(text):
    words = [word.strip() for word in text.split(",")]
    names = [name for word in words for name in (("fixed", "wrist") if word == "both" else (word,))]
    is_valid = all(re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,63}", name) for name in names)
    if not is_valid or len(set(names)) < len(names):
        raise ValueError(
            f"cameras:={text} must be fixed, wrist, both, or different names with commas between."
        )
    return names


def check_cameras(given, names):
    """Refuse an argument of a camera that is not among them, which would do nothing."""
    for key in PER_CAMERA:
        if f"wrist_{key}" in given and "wrist" not in names:
            raise ValueError(f"wrist_{key} needs cameras:=wrist or cameras:=both.")
        if key in given and "fixed" not in names and f"{names[0]}_{key}" not in given:
            raise ValueError(f"{key} is the fixed camera's. Give {names[0]}_{key} in its place.")


def for_camera(given, name):
    """Return the arguments of one camera's nodes. All but the fixed one's are a namespace down."""
    if name == "fixed":
        return given
    above = f"/{given.get('namespace', '').strip('/')}".rstrip("/")
    own = {key: value for key, value in given.items() if key not in PER_CAMERA}
    own |= {key: given[f"{name}_{key}"] for key in PER_CAMERA if f"{name}_{key}" in given}
    own = {key: key for key in ARM_TOPICS} | own
    # A relative topic means the same whichever camera it is given for.
    topics = {key: own[key] for key in TOPICS if key in own and not own[key].startswith("/")}
    own |= {key: f"{above}/{topic}" for key, topic in topics.items()}
    return own | {"namespace": f"{above}/{name}"}


def start(context):
    given = {key: value for key, value in context.launch_configurations.items() if value != ""}
    names = camera_names(given.get("cameras", "fixed"))
    check_cameras(given, names)
    if given["node"] not in ("camera", "perception"):
        return start_node(given)
    cameras = [for_camera(given, name) for name in names]
    if given["node"] == "camera":
        cameras = with_webcams(names, cameras)
    return [
        action
        for number, own in enumerate(cameras)
        for action in start_node(own | {"rviz": ""} if number else own, len(cameras))
    ]


def with_webcams(names, cameras):
    """Return the cameras that have no driver of their own. A lone one is the first webcam."""
    started = {name: own for name, own in zip(names, cameras, strict=True) if "image" not in own}
    for name, own in started.items():
        if "webcam" not in own and name != "fixed" and len(names) > 1:
            raise ValueError(f"Give {name}_webcam:=DEVICE, or {name}_image:=TOPIC.")
    webcams = [own.get("webcam", "0") for own in started.values()]
    devices = [os.path.realpath(f"/dev/video{one}" if one.isdigit() else one) for one in webcams]
    if len(set(devices)) < len(devices):
        raise ValueError(
            "Two cameras have the same webcam. The fixed one's default is /dev/video0."
        )
    return list(started.values())


def start_node(given, alike=1):
    """``alike`` is how many nodes of its kind are started."""
    for key in FILES:
        if key in given and not Path(given[key]).expanduser().is_file():
            raise FileNotFoundError(f"{key}:={given[key]} is not a file.")
    name, machine = given["node"], given.get("machine")
    if machine not in (None, "arm", "model"):
        raise ValueError(f"machine:={machine} must be arm or model.")
    if machine and is_localhost_only():
        raise ValueError(
            f"machine:={machine} needs the network, and ROS is set to localhost alone."
        )
    if machine and (name == "perception") != (machine == "model"):
        return []
    if machine:
        given.setdefault("compressed", "true")
    overrides = {
        key: parameter(key, given[key])
        for key in (*PARAMETERS[name], "use_sim_time")
        if key in given
    }
    if name == "perception" and alike > 1 and "params_file" not in given:
        # Models that each took all the cores would slow one another far more than by sharing them.
        overrides["threads"] = max(1, (len(os.sched_getaffinity(0)) - 1) // alike)
    profile = (
        given.get("dds_profile")
        or os.environ.get(DDS_VARIABLES[0])
        or os.environ.get(DDS_VARIABLES[1])
    )
    if machine and (not profile or Path(profile).name == "dds_shared_memory.xml"):
        profile = CONFIG / "dds_two_machines.xml"
    if is_localhost_only():
        profile = CONFIG / "dds_loopback.xml"  # for RViz. Spatio's nodes see to it themselves.
    profile = os.path.expanduser(profile or CONFIG / "dds_shared_memory.xml")  # noqa: PTH111
    # A controller that is named alone has the gripper too, so it is not the stock one.
    is_stock = given.get("arm") in ("panda", "ur5e") and (
        "gripper" in given or "controller" not in given
    )
    own = f"{given['arm']}_control.yaml" if is_stock else "spatio.yaml"
    # One file and not both: where two give a parameter different types, ROS ignores one unsaid.
    file = Path(given.get("params_file", CONFIG / own)).expanduser()
    common = {
        "namespace": given.get("namespace"),
        "output": "screen",
        "additional_env": dict.fromkeys(DDS_VARIABLES, profile),
    }
    actions = [
        Node(
            package="spatio_robotics",
            executable=f"{name}_node",
            name=NAMES.get(name, name),
            parameters=[file, overrides],
            remappings=[
                DEFAULT_CONTROLLER,
                *((topic, given[key]) for key, topic in TOPICS.items() if key in given),
            ],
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
        "cameras": "fixed, wrist, both, or cameras' names with commas between. Default: fixed.",
        "params_file": "A parameter file, in place of config/spatio.yaml, which has the defaults.",
        "machine": "On two machines: model on the one that runs perception, and arm on the other.",
        "use_sim_time": "true to follow /clock.",
        "dds_profile": "A Fast DDS profile. Default: the environment's, or else the shared-memory one.",
    }
    declared = [
        DeclareLaunchArgument(key, default_value="", description=text)
        for key, text in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
