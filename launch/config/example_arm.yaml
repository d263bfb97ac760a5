# An arm, for --arm FILE or arm.launch.py arm:=FILE. Metres and radians.
format_version: 1
model: example_arm.urdf  # a URDF, xacro or MJCF, beside this file
# The last joint is the gripper.
joints: [waist, shoulder, elbow, forearm_roll, wrist_pitch, wrist_roll, finger]
# The grasping point. Its z axis runs from the fingertips back to the wrist, and its x axis is
# the direction in which the fingers open.
tool: {link: hand, xyz: [0, 0, 0.08], rpy: [0, 3.14159265, 0]}
home: [0, -0.5, 1.4, 0, 1.5, 0, 0.03]  # out of the camera's way
ready: [0, 0.3, 1.7, 0, 1.14, 0, 0.03]  # pointing down over the table
max_speed: 2.0  # rad/s
max_acceleration: 30.0  # rad/s^2
gripper:
  open: 0.03
  closed: 0.0
  empty_below: 0.004  # a closed gripper that reads less than this holds nothing
  max_width: 0.048
  tip_length: 0.01  # from the grasping point to the fingertips
  centred: true  # both fingers move; if false, the grasping point is on the fixed finger's pad
workspace: {lower: [-0.2, -0.5], upper: [0.55, 0.5], ceiling: 0.6, table_height: 0.0}
