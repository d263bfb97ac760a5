"""The model on any camera's topics, with a node for each camera."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription

from launch import LaunchDescription

ARGUMENTS = {
    "image": "The camera's Image topic. Its /compressed topic is read too.",
    "camera_info": "The camera's CameraInfo topic. Default: the one beside the image.",
    "compressed": "true to read the compressed topics alone. machine:=model sets it.",
    "depth_sensor": "A depth camera's topic, aligned to the colour image.",
    "calibration": "A camera_info YAML, for what TF and CameraInfo do not give.",
    "wrist_image": "The wrist camera's Image topic. Default: wrist/image.",
    "wrist_camera_info": "Its CameraInfo topic. Default: the one beside the image.",
    "wrist_depth_sensor": "Its depth topic, aligned to the colour image.",
    "wrist_calibration": "Its camera_info YAML, with link and link_from_camera unless TF has its pose.",
    "arm": "The arm that carries a camera: so101, panda, ur5e, or an arm's file. Default: so101.",
    "joint_states": "That arm's JointState topic.",
    "find": "Phrases to look for, with commas between.",
    "model": "A checkpoint's folder or hub id, or tabletop-0.2. Default: the everyday weights.",
    "detector": "Where boxes and masks come from, such as spatiolm or owlvit+sam.",
    "parser": "An OpenAI-compatible URL#MODEL that reads instructions. Default: the shipped parser.",
    "uncertainty": "Modules, each as NAME[:key=value,...], with semicolons between.",
    "router": "Modules, likewise.",
    "adapter": "Modules, likewise.",
    "modules": "Modules of any kind, likewise, or recommended.",
    "rviz": "true to open RViz.",
    "rviz_frame": "RViz's fixed frame. Default: base_link.",
}


def generate_launch_description():
    node = str(Path(__file__).with_name("node.launch.py"))
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(key, default_value="", description=text)
                for key, text in ARGUMENTS.items()
            ),
            IncludeLaunchDescription(node, launch_arguments=[("node", "perception")]),
        ]
    )
