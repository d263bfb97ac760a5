# Written by release 0.2 (commit 29b0e26). Do not edit.
simulator:
  name:
  - simulator
  publishes:
  - /arm_status String
  - /camera_info CameraInfo
  - /clock Clock
  - /diagnostics DiagnosticArray
  - /image Image
  - /joint_states JointState
  - /sim/truth String
  subscribes:
  - /clock Clock
  - /joint_trajectory JointTrajectory
  services:
  - estop Trigger
  - reset Trigger
  - sim/next_episode Trigger
  parameters:
  - base_frame STRING
  - calibration STRING
  - camera_frame STRING
  - camera_rate DOUBLE
  - command_timeout DOUBLE
  - objects STRING
  - seed INTEGER
  - task STRING
  - use_sim_time BOOL
perception:
  name:
  - perception
  publishes:
  - /answer String
  - /confidence Image
  - /depth Image
  - /diagnostics DiagnosticArray
  - /heartbeat Header
  - /markers MarkerArray
  - /objects PoseArray
  - /overlay Image
  - /points PointCloud2
  - /scene String
  subscribes:
  - /camera_info CameraInfo
  - /depth_sensor Image
  - /grounding String
  - /image Image
  - /image/compressed CompressedImage
  - /instruction String
  - /question String
  services:
  - /perception/change_state ChangeState
  - /perception/get_available_states GetAvailableStates
  - /perception/get_available_transitions GetAvailableTransitions
  - /perception/get_state GetState
  - /perception/get_transition_graph GetAvailableTransitions
  parameters:
  - adapter STRING
  - answerer STRING
  - autostart BOOL
  - base_frame STRING
  - calibration STRING
  - camera_timeout DOUBLE
  - device STRING
  - dtype STRING
  - find STRING
  - model STRING
  - pass_timeout DOUBLE
  - router STRING
  - stream BOOL
  - threads INTEGER
  - uncertainty STRING
  - use_sim_time BOOL
policy:
  name:
  - policy
  publishes:
  - /diagnostics DiagnosticArray
  - /grounding String
  - /joint_trajectory JointTrajectory
  - /status String
  subscribes:
  - /arm_status String
  - /heartbeat Header
  - /instruction String
  - /joint_states JointState
  - /scene String
  services:
  - cancel Trigger
  parameters:
  - allow_unfamiliar BOOL
  - arm STRING
  - give_up_after DOUBLE
  - heartbeat_timeout DOUBLE
  - instruction STRING
  - joint_timeout DOUBLE
  - max_scene_age DOUBLE
  - planner STRING
  - policy STRING
  - router STRING
  - uncertainty STRING
  - use_sim_time BOOL
json:
  scene:
  - aligned
  - familiar
  - features
  - format_version
  - frame
  - frame_id
  - id
  - intent
  - matches
  - model
  - objects
  - obstacles
  - optical_frame_id
  - stamp
  - table_height
  answer:
  - answer
  - error
  - format_version
  - id
  - question
  - stamp
  status:
  - detail
  - format_version
  - id
  - instruction
  - outcome
  - stamp
  - state
  arm_status:
  - format_version
  - reason
  - stamp
  - state
  sim/truth:
  - achieved
  - format_version
  - instruction
  - objects
  - objects[].name
  - objects[].on
  - objects[].position
  - seed
  - stamp
  grounding:
  - features
  - id
  - text
arm:
  name:
  - arm
  publishes:
  - /arm_status String
  - /controller/joint_trajectory JointTrajectory
  - /diagnostics DiagnosticArray
  subscribes:
  - /joint_states JointState
  - /joint_trajectory JointTrajectory
  services:
  - estop Trigger
  - reset Trigger
  parameters:
  - arm STRING
  - command_timeout DOUBLE
  - joint_timeout DOUBLE
  - use_sim_time BOOL
camera:
  name:
  - camera
  publishes:
  - /camera_info CameraInfo
  - /diagnostics DiagnosticArray
  - /image Image
  subscribes: []
  services: []
  parameters:
  - base_frame STRING
  - calibration STRING
  - camera_frame STRING
  - rate DOUBLE
  - use_sim_time BOOL
  - webcam STRING
emulator:
  name:
  - emulator
  publishes:
  - /camera_info CameraInfo
  - /image Image
  - /sim/truth String
  subscribes: []
  services: []
  parameters:
  - base_frame STRING
  - camera_frame STRING
  - folder STRING
  - objects STRING
  - use_sim_time BOOL
so101:
  name:
  - arm
  publishes:
  - /arm_status String
  - /diagnostics DiagnosticArray
  - /joint_states JointState
  subscribes:
  - /joint_trajectory JointTrajectory
  services:
  - estop Trigger
  - reset Trigger
  parameters:
  - calibration STRING
  - command_timeout DOUBLE
  - id STRING
  - port STRING
  - use_sim_time BOOL
