# A UR5e under ur_robot_driver, with a Robotiq 2F-85 under ros2_robotiq_gripper.
# arm:=ur5e reads this file. For other names, copy it and pass params_file:=FILE.
/**:
  ros__parameters:
    arm: ur5e
    base_frame: base_link
    controller: scaled_joint_trajectory_controller/joint_trajectory
    gripper: robotiq_gripper_controller/gripper_cmd
    gripper_type: ParallelGripperCommand  # for the simulator. The arm node sees the type for itself.
    rename_joints: finger_joint=robotiq_85_left_knuckle_joint
