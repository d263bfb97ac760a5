# The Franka Emika Panda with its own hand. Metres and radians.
format_version: 1
model: package://example-robot-data/robots/panda_description/urdf/panda.urdf
base: panda_link0
joints: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6,
         panda_joint7, panda_finger_joint1]
tool: {link: panda_hand_tcp, rpy: [3.14159265, 0, 1.57079633]}
home: [0, -1.0, 0, -2.3, 0, 1.35, 0.785, 0.04]
ready: [0, 0.13, 0, -2.3, 0, 2.43, 0.785, 0.04]
max_acceleration: [15, 7.5, 10, 12.5, 15, 20, 20, 10]
payload: 3.0
gripper: {open: 0.04, closed: 0.0, empty_below: 0.001, max_width: 0.072, tip_length: 0.0095,
          centred: true, force: 40}
workspace: {lower: [-0.5, -0.8], upper: [0.85, 0.8], ceiling: 1.1}
