# The nodes' parameters, at their defaults. Copy this file, and pass it as params_file:=FILE.
# A launch argument that is given overrides what stands here.
/**/perception:
  ros__parameters:
    autostart: true
    device: auto
    dtype: auto
    threads: 0
    stream: true
    answerer: auto
    base_frame: base_link
    image_kind: auto
    compressed: false
    camera_timeout: 2.0
    pass_timeout: 60.0

/**/policy:
  ros__parameters:
    heartbeat_timeout: 1.0
    joint_timeout: 0.5
    max_scene_age: 10.0
    give_up_after: 120.0
    allow_unfamiliar: false

/**/arm:
  ros__parameters:
    command_timeout: 0.3
    joint_timeout: 0.5
    allow_streaming: false

/**/camera:
  ros__parameters:
    rate: 10.0
    camera_frame: camera_optical_frame
    base_frame: base_link

/**/simulator:
  ros__parameters:
    command_timeout: 0.3
    camera_rate: 5.0
