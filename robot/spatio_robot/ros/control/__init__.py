"""Driving an arm and its gripper through ros2_control's controllers."""
