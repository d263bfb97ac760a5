# The Universal Robots UR5e with a Robotiq 2F-85 gripper. Metres and radians.
format_version: 1
model: package://airo_models/arms/ur5e/ur5e.urdf
base: base_link
joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint,
         wrist_3_joint, finger_joint]
tool: {link: base_link, xyz: [0, 0, 0.149], rpy: [3.14159265, 0, 0]}  # the gripper's base_link
home: [-0.27, -2.1, 1.5, -0.97, -1.571, -0.27, 0]
ready: [-0.27, -1.55, 1.95, -1.97, -1.571, -0.27, 0]
max_acceleration: 10
payload: 4.0  # the arm's 5 kg, less the gripper
gripper:
  model: package://airo_models/grippers/robotiq_2f_85/urdf/robotiq_2f_85.urdf
  mount: {link: tool0}
  open: 0.0
  closed: 0.8
  empty_below: 0.78
  max_width: 0.076
  tip_length: 0.014
  centred: true
  force: 40
workspace: {lower: [-0.5, -0.85], upper: [0.9, 0.85], ceiling: 1.1}
