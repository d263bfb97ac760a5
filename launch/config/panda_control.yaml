# A Panda under ros2_control, with the controllers' names of MoveIt's Panda configuration.
# arm:=panda reads this file. For other names, copy it and pass params_file:=FILE.
/**:
  ros__parameters:
    arm: panda
    base_frame: panda_link0
    controller: panda_arm_controller/joint_trajectory
    gripper: panda_hand_controller/gripper_cmd
    gripper_type: GripperCommand  # for the simulator. The arm node sees the type for itself.
