# Written by release 0.2 (commit 29b0e26). Do not edit.
python:
  spatio_robot.CONTROL_PERIOD: {spatio_robot.CONTROL_PERIOD: null}
  spatio_robot.SO101: {spatio_robot.SO101: null}
  spatio_robot.Arm:
    spatio_robot.Arm: null
    spatio_robot.Arm.read: [self]
    spatio_robot.Arm.send: [self, target]
  spatio_robot.ArmDescription:
    spatio_robot.ArmDescription: [name, mjcf, joints, home, ready, max_speed, gripper, workspace, max_acceleration=30.0,
      rest=None, limits=None]
    spatio_robot.ArmDescription.gripper: null
    spatio_robot.ArmDescription.home: null
    spatio_robot.ArmDescription.joints: null
    spatio_robot.ArmDescription.limits: null
    spatio_robot.ArmDescription.max_acceleration: null
    spatio_robot.ArmDescription.max_speed: null
    spatio_robot.ArmDescription.mjcf: null
    spatio_robot.ArmDescription.name: null
    spatio_robot.ArmDescription.ready: null
    spatio_robot.ArmDescription.rest: null
    spatio_robot.ArmDescription.workspace: null
  spatio_robot.Camera:
    spatio_robot.Camera: [width, height, fx, fy, cx, cy, distortion=(), base_from_camera=None, table_height=0.0]
    spatio_robot.Camera.base_from_camera: null
    spatio_robot.Camera.check_size: [self, image]
    spatio_robot.Camera.coefficients: null
    spatio_robot.Camera.contains: [self, pixels]
    spatio_robot.Camera.cx: null
    spatio_robot.Camera.cy: null
    spatio_robot.Camera.distort: [self, ideal]
    spatio_robot.Camera.distort_pixel: [self, ideal]
    spatio_robot.Camera.distortion: null
    spatio_robot.Camera.from_field_of_view: [width, height, horizontal, base_from_camera=None]
    spatio_robot.Camera.fx: null
    spatio_robot.Camera.fy: null
    spatio_robot.Camera.height: null
    spatio_robot.Camera.matrix: null
    spatio_robot.Camera.pose: null
    spatio_robot.Camera.project: [self, points]
    spatio_robot.Camera.ray_grid: [self]
    spatio_robot.Camera.rays: [self, pixels]
    spatio_robot.Camera.resized: [self, width, height]
    spatio_robot.Camera.table_height: null
    spatio_robot.Camera.undistort: [self, image]
    spatio_robot.Camera.undistort_pixels: [self, taken]
    spatio_robot.Camera.width: null
  spatio_robot.Guard:
    spatio_robot.Guard: [kinematics, start, mind_heat=True]
    spatio_robot.Guard.admit: [self, target, period=0.03333333333333333]
    spatio_robot.Guard.at_rest: null
    spatio_robot.Guard.brake: [self, period=0.03333333333333333]
    spatio_robot.Guard.last: null
    spatio_robot.Guard.reset: [self]
    spatio_robot.Guard.restart_from: [self, measured, keep_grip=True]
    spatio_robot.Guard.stop: [self, cause, measured]
    spatio_robot.Guard.stopped: null
    spatio_robot.Guard.watch: [self, state, commanded=True]
    spatio_robot.Guard.watch_heat: [self, state]
  spatio_robot.JointState:
    spatio_robot.JointState: [positions, stamp, load=None, temperature=None]
    spatio_robot.JointState.load: null
    spatio_robot.JointState.positions: null
    spatio_robot.JointState.stamp: null
    spatio_robot.JointState.temperature: null
  spatio_robot.Kinematics:
    spatio_robot.Kinematics: [description]
    spatio_robot.Kinematics.bead_radii: null
    spatio_robot.Kinematics.beads: [self, joints]
    spatio_robot.Kinematics.description: null
    spatio_robot.Kinematics.extent: [self, joints]
    spatio_robot.Kinematics.lower: null
    spatio_robot.Kinematics.pan_axis: null
    spatio_robot.Kinematics.solve: [self, base_from_tool, start]
    spatio_robot.Kinematics.tool_pose: [self, joints]
    spatio_robot.Kinematics.tool_poses: [self, joints]
    spatio_robot.Kinematics.upper: null
  spatio_robot.Module:
    spatio_robot.Module: [kind, summary, uses=..., evaluate=None, fit=None]
    spatio_robot.Module.evaluate: null
    spatio_robot.Module.fit: null
    spatio_robot.Module.kind: null
    spatio_robot.Module.summary: null
    spatio_robot.Module.uses: null
  spatio_robot.Plugins:
    spatio_robot.Plugins: [slots=(), '**chosen']
    spatio_robot.Plugins.all: [self, slot]
    spatio_robot.Plugins.named: [self, '*slots']
    spatio_robot.Plugins.one: [self, slot, default]
  spatio_robot.Pose:
    spatio_robot.Pose: [rotation, translation]
    spatio_robot.Pose.apply: [self, points]
    spatio_robot.Pose.from_quaternion: [translation, quaternion_xyzw]
    spatio_robot.Pose.inverse: [self]
    spatio_robot.Pose.looking_at: [eye, target, roll=0.0]
    spatio_robot.Pose.quaternion_xyzw: null
    spatio_robot.Pose.rotation: null
    spatio_robot.Pose.translation: null
  spatio_robot.SafetyStopError: {spatio_robot.SafetyStopError: null}
  spatio_robot.SpatioError: {spatio_robot.SpatioError: null}
  spatio_robot.UnsafeCommandError: {spatio_robot.UnsafeCommandError: null}
  spatio_robot.load_arm:
    spatio_robot.load_arm: [name]
  spatio_robot.load_camera:
    spatio_robot.load_camera: [path]
  spatio_perception.Intent:
    spatio_perception.Intent: [instruction, verb, object, destination, unknown=(), by_place=False, steps=()]
    spatio_perception.Intent.by_place: null
    spatio_perception.Intent.destination: null
    spatio_perception.Intent.instruction: null
    spatio_perception.Intent.object: null
    spatio_perception.Intent.phrases: null
    spatio_perception.Intent.steps: null
    spatio_perception.Intent.unknown: null
    spatio_perception.Intent.verb: null
  spatio_perception.Perceiver:
    spatio_perception.Perceiver: [model, identity='unsaved']
    spatio_perception.Perceiver.answerer: [self, kind='auto', camera=None]
    spatio_perception.Perceiver.device: null
    spatio_perception.Perceiver.fingerprint: null
    spatio_perception.Perceiver.ground: [self, image, camera, phrases, sensor_depth=None, features=(),
      instruction=None]
    spatio_perception.Perceiver.identity: null
    spatio_perception.Perceiver.load: [model=None, device='auto', dtype='auto']
    spatio_perception.Perceiver.model: null
    spatio_perception.Perceiver.perceive: [self, image, camera=None, '*', find=(), instruction=None, sensor_depth=None,
      stamp=0.0, features=()]
    spatio_perception.Perceiver.plug_in: [self, plugins]
    spatio_perception.Perceiver.read_ahead: [self, images, stream=True]
    spatio_perception.Perceiver.stream: [self]
    spatio_perception.Perceiver.understand: [self, text]
  spatio_perception.Perception:
    spatio_perception.Perception: [scene, image, camera, depth, raw_depth, confidence, novelty, instances=(),
      encoded=1.0]
    spatio_perception.Perception.camera: null
    spatio_perception.Perception.confidence: null
    spatio_perception.Perception.depth: null
    spatio_perception.Perception.encoded: null
    spatio_perception.Perception.image: null
    spatio_perception.Perception.instances: null
    spatio_perception.Perception.novelty: null
    spatio_perception.Perception.raw_depth: null
    spatio_perception.Perception.scene: null
  spatio_perception.Scene:
    spatio_perception.Scene: [stamp, frame, objects, matches, obstacles=..., intent=None, table_height=0.0,
      aligned=True, familiar=True, features=..., model='']
    spatio_perception.Scene.aligned: null
    spatio_perception.Scene.best: [self, phrase]
    spatio_perception.Scene.familiar: null
    spatio_perception.Scene.features: null
    spatio_perception.Scene.frame: null
    spatio_perception.Scene.intent: null
    spatio_perception.Scene.matches: null
    spatio_perception.Scene.model: null
    spatio_perception.Scene.objects: null
    spatio_perception.Scene.obstacles: null
    spatio_perception.Scene.stamp: null
    spatio_perception.Scene.table_height: null
  spatio_perception.SceneObject:
    spatio_perception.SceneObject: [kind, colour, confidence, position, width, height, yaw, pixel, hollow=False,
      cues=..., region=None, candidates=(), misfits=()]
    spatio_perception.SceneObject.candidates: null
    spatio_perception.SceneObject.colour: null
    spatio_perception.SceneObject.confidence: null
    spatio_perception.SceneObject.cues: null
    spatio_perception.SceneObject.distance_to: [self, point]
    spatio_perception.SceneObject.height: null
    spatio_perception.SceneObject.hollow: null
    spatio_perception.SceneObject.kind: null
    spatio_perception.SceneObject.label: null
    spatio_perception.SceneObject.misfits: null
    spatio_perception.SceneObject.pixel: null
    spatio_perception.SceneObject.position: null
    spatio_perception.SceneObject.region: null
    spatio_perception.SceneObject.top: null
    spatio_perception.SceneObject.underside: null
    spatio_perception.SceneObject.width: null
    spatio_perception.SceneObject.yaw: null
  spatio_perception.Visuals:
    spatio_perception.Visuals: [images, times=None, duration=0.0]
    spatio_perception.Visuals.as_video: [images]
    spatio_perception.Visuals.duration: null
    spatio_perception.Visuals.images: null
    spatio_perception.Visuals.times: null
  spatio_perception.load_answerer:
    spatio_perception.load_answerer: [model=None, device='auto', dtype='auto', spatial=True, '*', kind='auto',
      camera=None, plugins=None]
  spatio_perception.load_image:
    spatio_perception.load_image: [path]
  spatio_policies.Eyes:
    spatio_policies.Eyes: null
    spatio_policies.Eyes.look: [self, instruction, since]
  spatio_policies.Outcome:
    spatio_policies.Outcome: [code, reason]
    spatio_policies.Outcome.code: null
    spatio_policies.Outcome.reason: null
  spatio_policies.Pilot:
    spatio_policies.Pilot: [head=None, identity='skills', advisers=...]
    spatio_policies.Pilot.advisers: null
    spatio_policies.Pilot.check_arm: [self, kinematics]
    spatio_policies.Pilot.features: null
    spatio_policies.Pilot.head: null
    spatio_policies.Pilot.identity: null
    spatio_policies.Pilot.leave_cores_free: [self]
    spatio_policies.Pilot.load: [name='skills']
    spatio_policies.Pilot.pair_with: [self, model]
    spatio_policies.Pilot.plug_in: [self, plugins]
    spatio_policies.Pilot.slots: null
    spatio_policies.Pilot.start: [self, kinematics, eyes, instruction, after=None, only_familiar=False]
    spatio_policies.Pilot.was_taught: [self, instruction]
  spatio_policies.Policy:
    spatio_policies.Policy: null
    spatio_policies.Policy.activity: null
    spatio_policies.Policy.step: [self, state]
  spatio_policies.SkillsPolicy:
    spatio_policies.SkillsPolicy: [kinematics, eyes, instruction, after=None, only_familiar=False, advisers=None]
    spatio_policies.SkillsPolicy.activity: null
    spatio_policies.SkillsPolicy.attempts: null
    spatio_policies.SkillsPolicy.clear_up: [self]
    spatio_policies.SkillsPolicy.goal: null
    spatio_policies.SkillsPolicy.grasps_tried: null
    spatio_policies.SkillsPolicy.has_moved: null
    spatio_policies.SkillsPolicy.latest_plan: null
    spatio_policies.SkillsPolicy.plan: [self, goal, scene, attempt=0]
    spatio_policies.SkillsPolicy.preview: [self, scene, joints]
    spatio_policies.SkillsPolicy.state: null
    spatio_policies.SkillsPolicy.step: [self, state]
  spatio_policies.WatchingEyes:
    spatio_policies.WatchingEyes: null
    spatio_policies.WatchingEyes.glance: [self, instruction]
    spatio_policies.WatchingEyes.look: [self, instruction, since]
  spatio_policies.run_policy:
    spatio_policies.run_policy: [policy, arm, guard, time_limit=90.0, on_tick=None]
  spatio_sim.TableEnv:
    spatio_sim.TableEnv: [task, image_size=..., render_mode=None]
    spatio_sim.TableEnv.action_for: [self, joints]
    spatio_sim.TableEnv.action_space: null
    spatio_sim.TableEnv.close: [self]
    spatio_sim.TableEnv.metadata: null
    spatio_sim.TableEnv.observation_space: null
    spatio_sim.TableEnv.render: [self]
    spatio_sim.TableEnv.render_mode: null
    spatio_sim.TableEnv.reset: [self, '*', seed=None, options=None]
    spatio_sim.TableEnv.step: [self, action]
    spatio_sim.TableEnv.world: null
  spatio_cli.main:
    spatio_cli.main: []
  spatio_perception.slots.SEEING: {spatio_perception.slots.SEEING: null}
  spatio_perception.slots.ANSWERING: {spatio_perception.slots.ANSWERING: null}
  spatio_perception.slots.ObjectUncertainty:
    spatio_perception.slots.ObjectUncertainty: null
    spatio_perception.slots.ObjectUncertainty.check: [self, model]
    spatio_perception.slots.ObjectUncertainty.describe: [self, thing, instance, camera]
  spatio_perception.slots.ModelAdapter:
    spatio_perception.slots.ModelAdapter: null
    spatio_perception.slots.ModelAdapter.attach: [self, model, fingerprint]
  spatio_perception.slots.AnswerWrapper:
    spatio_perception.slots.AnswerWrapper: null
    spatio_perception.slots.AnswerWrapper.wrap: [self, answerer, perceiver]
  spatio_perception.slots.ChoiceProtocol:
    spatio_perception.slots.ChoiceProtocol: null
    spatio_perception.slots.ChoiceProtocol.choose: [self, outputs, options]
    spatio_perception.slots.ChoiceProtocol.prompts: [self, question, options]
  spatio_policies.slots.ACTING: {spatio_policies.slots.ACTING: null}
  spatio_policies.slots.BEFORE_ACTING: {spatio_policies.slots.BEFORE_ACTING: null}
  spatio_policies.slots.Risk:
    spatio_policies.slots.Risk: null
    spatio_policies.slots.Risk.objection: [self, goal, scene]
    spatio_policies.slots.Risk.observe: [self, goal, scene, worked, doubt]
  spatio_policies.slots.SkillRouter:
    spatio_policies.slots.SkillRouter: null
    spatio_policies.slots.SkillRouter.rank: [self, goal, scene]
  spatio_policies.slots.RecoveryRule:
    spatio_policies.slots.RecoveryRule: null
    spatio_policies.slots.RecoveryRule.recover: [self, goal, scene]
  spatio_policies.slots.Assignment:
    spatio_policies.slots.Assignment: null
    spatio_policies.slots.Assignment.assign: [self, costs]
  spatio_policies.slots.PathPlanner:
    spatio_policies.slots.PathPlanner: null
    spatio_policies.slots.PathPlanner.propose: [self, course]
  spatio_policies.slots.Advisers:
    spatio_policies.slots.Advisers: [risks=(), skill=..., recovery=..., assignment=..., path=...]
    spatio_policies.slots.Advisers.assignment: null
    spatio_policies.slots.Advisers.of: [plugins]
    spatio_policies.slots.Advisers.path: null
    spatio_policies.slots.Advisers.preset: [self, goal, scene, attempt]
    spatio_policies.slots.Advisers.recovery: null
    spatio_policies.slots.Advisers.risks: null
    spatio_policies.slots.Advisers.skill: null
  spatio_policies.goals.Goal:
    spatio_policies.goals.Goal: [object, destination]
    spatio_policies.goals.Goal.action: null
    spatio_policies.goals.Goal.destination: null
    spatio_policies.goals.Goal.object: null
  spatio_policies.course.Course:
    spatio_policies.course.Course: [kinematics, obstacles, start, goal]
    spatio_policies.course.Course.admits: [self, waypoints]
    spatio_policies.course.Course.cells: null
    spatio_policies.course.Course.clearance: [self, waypoints]
    spatio_policies.course.Course.cylindrical: [self, points]
    spatio_policies.course.Course.ends: null
    spatio_policies.course.Course.first_clear: [self, routes]
    spatio_policies.course.Course.goal: null
    spatio_policies.course.Course.heights: null
    spatio_policies.course.Course.kinematics: null
    spatio_policies.course.Course.length: [self, waypoints]
    spatio_policies.course.Course.margin: null
    spatio_policies.course.Course.obstacles: null
    spatio_policies.course.Course.radii: null
    spatio_policies.course.Course.start: null
    spatio_policies.course.Course.waypoints: [self, route]
  spatio_policies.course.STATIONS: {spatio_policies.course.STATIONS: null}
  spatio_policies.presets.GraspPreset:
    spatio_policies.presets.GraspPreset: [name, description, clearance=0.008, heading=None, rise=0.0]
    spatio_policies.presets.GraspPreset.clearance: null
    spatio_policies.presets.GraspPreset.description: null
    spatio_policies.presets.GraspPreset.heading: null
    spatio_policies.presets.GraspPreset.name: null
    spatio_policies.presets.GraspPreset.opening: [self, width, max_width]
    spatio_policies.presets.GraspPreset.rise: null
  spatio_policies.presets.PRESETS: {spatio_policies.presets.PRESETS: null}
  spatio_robot.SO101.gripper.open: {spatio_robot.SO101.gripper.open: null}
  spatio_robot.SO101.gripper.closed: {spatio_robot.SO101.gripper.closed: null}
  spatio_robot.SO101.gripper.empty_below: {spatio_robot.SO101.gripper.empty_below: null}
  spatio_robot.SO101.gripper.max_width: {spatio_robot.SO101.gripper.max_width: null}
  spatio_robot.SO101.gripper.tip_length: {spatio_robot.SO101.gripper.tip_length: null}
  spatio_robot.SO101.gripper.centred: {spatio_robot.SO101.gripper.centred: null}
  spatio_robot.SO101.workspace.lower: {spatio_robot.SO101.workspace.lower: null}
  spatio_robot.SO101.workspace.upper: {spatio_robot.SO101.workspace.upper: null}
  spatio_robot.SO101.workspace.ceiling: {spatio_robot.SO101.workspace.ceiling: null}
  spatio_robot.SO101.workspace.table_height: {spatio_robot.SO101.workspace.table_height: null}
lerobot:
  spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig:
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig: [n_obs_steps=1, input_features=...,
      output_features=..., device=None, dtype=None, use_amp=False, use_peft=False, push_to_hub=False,
      repo_id=None, private=None, tags=None, license=None, pretrained_path=None, pretrained_revision=None,
      trust_remote_code=False, model=None, features='spatiolm', refresh_frames=90, camera=None, start_from=None,
      head='', optimizer_lr=0.001, normalization_mapping=...]
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.action_delta_indices: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.camera: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.device: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.dtype: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.features: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.get_optimizer_preset: [self]
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.get_scheduler_preset: [self]
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.head: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.image_observation_delta_indices: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.input_features: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.license: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.model: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.n_obs_steps: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.normalization_mapping: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.observation_delta_indices: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.optimizer_lr: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.output_features: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.pretrained_path: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.pretrained_revision: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.private: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.push_to_hub: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.refresh_frames: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.repo_id: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.reward_delta_indices: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.start_from: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.state_observation_delta_indices: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.tags: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.trust_remote_code: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.use_amp: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.use_peft: null
    spatio_policies.lerobot_plugin.configuration_spatio.SpatioConfig.validate_features: [self]
  spatio_policies.lerobot_plugin.modeling_spatio.SpatioPolicy:
    spatio_policies.lerobot_plugin.modeling_spatio.SpatioPolicy: [config, dataset_meta=None, '**_']
    spatio_policies.lerobot_plugin.modeling_spatio.SpatioPolicy.centred: null
    spatio_policies.lerobot_plugin.modeling_spatio.SpatioPolicy.config_class: null
    spatio_policies.lerobot_plugin.modeling_spatio.SpatioPolicy.forward: [self, batch]
    spatio_policies.lerobot_plugin.modeling_spatio.SpatioPolicy.get_optim_params: [self]
    spatio_policies.lerobot_plugin.modeling_spatio.SpatioPolicy.head: null
    spatio_policies.lerobot_plugin.modeling_spatio.SpatioPolicy.name: null
    spatio_policies.lerobot_plugin.modeling_spatio.SpatioPolicy.predict_action_chunk: [self, batch, '**_']
    spatio_policies.lerobot_plugin.modeling_spatio.SpatioPolicy.reset: [self]
    spatio_policies.lerobot_plugin.modeling_spatio.SpatioPolicy.select_action: [self, batch, '**_']
  spatio_policies.lerobot_plugin.processor_spatio.make_spatio_pre_post_processors:
    spatio_policies.lerobot_plugin.processor_spatio.make_spatio_pre_post_processors: [config, dataset_stats=None]
  spatio_sim.lerobot_plugin.environment.SpatioEnvConfig:
    spatio_sim.lerobot_plugin.environment.SpatioEnvConfig: [task='lift', fps=30, features=..., features_map=...,
      max_parallel_tasks=1, disable_env_checker=True, server=None, episode_length=1200, observation_width=512,
      observation_height=384]
    spatio_sim.lerobot_plugin.environment.SpatioEnvConfig.disable_env_checker: null
    spatio_sim.lerobot_plugin.environment.SpatioEnvConfig.episode_length: null
    spatio_sim.lerobot_plugin.environment.SpatioEnvConfig.features: null
    spatio_sim.lerobot_plugin.environment.SpatioEnvConfig.features_map: null
    spatio_sim.lerobot_plugin.environment.SpatioEnvConfig.fps: null
    spatio_sim.lerobot_plugin.environment.SpatioEnvConfig.gym_id: null
    spatio_sim.lerobot_plugin.environment.SpatioEnvConfig.gym_kwargs: null
    spatio_sim.lerobot_plugin.environment.SpatioEnvConfig.max_parallel_tasks: null
    spatio_sim.lerobot_plugin.environment.SpatioEnvConfig.observation_height: null
    spatio_sim.lerobot_plugin.environment.SpatioEnvConfig.observation_width: null
    spatio_sim.lerobot_plugin.environment.SpatioEnvConfig.server: null
    spatio_sim.lerobot_plugin.environment.SpatioEnvConfig.task: null
  spatio_sim.lerobot_plugin.environment.CalibratedEnv:
    spatio_sim.lerobot_plugin.environment.CalibratedEnv: [task, image_size]
    spatio_sim.lerobot_plugin.environment.CalibratedEnv.action_for: [self, joints]
    spatio_sim.lerobot_plugin.environment.CalibratedEnv.action_space: null
    spatio_sim.lerobot_plugin.environment.CalibratedEnv.close: [self]
    spatio_sim.lerobot_plugin.environment.CalibratedEnv.metadata: null
    spatio_sim.lerobot_plugin.environment.CalibratedEnv.observation_space: null
    spatio_sim.lerobot_plugin.environment.CalibratedEnv.render: [self]
    spatio_sim.lerobot_plugin.environment.CalibratedEnv.render_mode: null
    spatio_sim.lerobot_plugin.environment.CalibratedEnv.reset: [self, '*', seed=None, options=None]
    spatio_sim.lerobot_plugin.environment.CalibratedEnv.step: [self, action]
    spatio_sim.lerobot_plugin.environment.CalibratedEnv.task: null
    spatio_sim.lerobot_plugin.environment.CalibratedEnv.task_description: null
    spatio_sim.lerobot_plugin.environment.CalibratedEnv.world: null
environments:
- spatio/Lift-v0
- spatio/Place-v0
- spatio/Stack-v0
- spatio/Relation-v0
- spatio/Sort-v0
- spatio/Obstacle-v0
- spatio/Moving-v0
- spatio/LeRobot-v0
entry_points:
  console_scripts:
  - spatio
  spatio.modules:
  - geometric_conformal
  - class_similarity_conformal
  - nhsic_index
  - mamba_icl
  - continuation_modes
  - deferred_routing
  - cclrec
  - symmetric_ot
  - momst
  - lora_mcl
  - sos_games
  - fg_ttl
  - fastervar
  - mcq_debias
  - depth_scaling
  - kernelcraft
  - patterning
  - msrl
  lmms_eval.models:
  - spatio
modules:
  geometric_conformal:
  - --uncertainty object
  - fit
  - evaluate
  - '--uncertainty object: method'
  - '--uncertainty object: alpha'
  - '--uncertainty object: fit'
  - 'evaluate: method'
  class_similarity_conformal:
  - --uncertainty object
  - fit
  - evaluate
  - '--uncertainty object: variant'
  - '--uncertainty object: alpha'
  - '--uncertainty object: score'
  - '--uncertainty object: fit'
  - 'evaluate: alpha'
  nhsic_index:
  - --uncertainty risk
  - fit
  - evaluate
  - '--uncertainty risk: decline'
  - '--uncertainty risk: fit'
  mamba_icl:
  - --uncertainty risk
  - fit
  - evaluate
  - '--uncertainty risk: least'
  - '--uncertainty risk: log'
  - '--uncertainty risk: fit'
  continuation_modes:
  - --uncertainty answer
  - evaluate
  - '--uncertainty answer: samples'
  - '--uncertainty answer: beta'
  - '--uncertainty answer: gamma'
  - '--uncertainty answer: limit'
  deferred_routing:
  - --router answer
  - fit
  - evaluate
  - '--router answer: price'
  - '--router answer: fit'
  - 'fit: remotes'
  - 'fit: costs'
  - 'evaluate: remotes'
  cclrec:
  - --router skill
  - fit
  - evaluate
  - '--router skill: fit'
  symmetric_ot:
  - --planner assignment
  - evaluate
  - '--planner assignment: epsilon'
  momst:
  - --planner path
  - evaluate
  - '--planner path: clearance'
  - '--planner path: length'
  - '--planner path: goal'
  - '--planner path: rounds'
  - '--planner path: guidance'
  lora_mcl:
  - --planner path
  - --adapter answer
  - fit
  - evaluate
  - '--planner path: fit'
  - '--adapter answer: fit'
  sos_games:
  - --planner recovery
  - fit
  - evaluate
  - '--planner recovery: rule'
  - '--planner recovery: fit'
  fg_ttl:
  - --adapter answer
  - evaluate
  - '--adapter answer: rate'
  - '--adapter answer: batch'
  - '--adapter answer: state'
  - '--adapter answer: reset'
  fastervar:
  - --adapter model
  - fit
  - evaluate
  - '--adapter model: fit'
  - 'fit: tolerance'
  - 'evaluate: tolerance'
  mcq_debias:
  - --protocol protocol
  - evaluate
  - '--protocol protocol: vote'
  - '--protocol protocol: encoder'
  - 'evaluate: encoder'
  depth_scaling:
  - --adapter model
  - fit
  - evaluate
  - '--adapter model: skip'
  - '--adapter model: fit'
  - 'evaluate: skip'
  kernelcraft:
  - --adapter model
  - fit
  - evaluate
  - '--adapter model: fit'
  - '--adapter model: run_code'
  - 'fit: proposer'
  - 'fit: run_code'
  - 'fit: budget'
  patterning:
  - fit
  - evaluate
  - 'fit: data'
  msrl:
  - fit
  - evaluate
  - 'fit: data'
  - 'fit: of'
  - 'fit: clusters'
  - 'fit: balance'
  - 'fit: encoder'
commands:
  spatio demo:
    arguments:
    - '1'
    flags:
    - --task VALUE
    - --objects VALUE
    - --table VALUE
    - --seed VALUE
    - --out VALUE
    - --viewer
    - --rerun
    - --rerun-to VALUE
    - --policy VALUE
    - --hard
    - --uncertainty VALUE...
    - --router VALUE...
    - --planner VALUE...
    - --adapter VALUE...
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required: []
  spatio perceive:
    arguments:
    - 1...
    flags:
    - --camera VALUE
    - --find VALUE...
    - --out VALUE
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required:
    - 1...
  spatio ask:
    arguments:
    - 1...
    flags:
    - --question VALUE
    - --as-video
    - --max-new-tokens VALUE
    - --frames VALUE
    - --sampler VALUE
    - --answerer VALUE
    - --camera VALUE
    - --uncertainty VALUE...
    - --router VALUE...
    - --adapter VALUE...
    - --no-spatial
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required:
    - 1...
    - --question VALUE
  spatio train:
    arguments: []
    flags:
    - --data VALUE...
    - --out VALUE
    - --from VALUE
    - --backbone VALUE
    - --stage VALUE...
    - --language VALUE
    - --token-teacher VALUE
    - --weights VALUE...
    - --effort VALUE
    - --batch-factor VALUE
    - --mixed-precision
    - --no-mixed-precision
    - --checkpointing
    - --no-checkpointing
    - --device VALUE
    - --dtype VALUE
    - --json
    required: []
  spatio doctor:
    arguments: []
    flags:
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required: []
  spatio bench sim:
    arguments: []
    flags:
    - --task VALUE
    - --policy VALUE
    - --episodes VALUE
    - --seed VALUE
    - --out VALUE
    - --phrasing VALUE
    - --table VALUE
    - --hard
    - --uncertainty VALUE...
    - --router VALUE...
    - --planner VALUE...
    - --adapter VALUE...
    - --clips VALUE
    - --stream
    - --no-stream
    - --batch VALUE
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required:
    - --task VALUE
  spatio bench perception:
    arguments: []
    flags:
    - --scenes VALUE
    - --table VALUE
    - --hard
    - --adapter VALUE...
    - --batch VALUE
    - --seed VALUE
    - --out VALUE
    - --phrasing VALUE
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required: []
  spatio bench answers:
    arguments: []
    flags:
    - --scenes VALUE
    - --only VALUE...
    - --rival VALUE
    - --uncertainty VALUE...
    - --router VALUE...
    - --adapter VALUE...
    - --seed VALUE
    - --out VALUE
    - --phrasing VALUE
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required: []
  spatio bench drift:
    arguments:
    - 1...
    flags:
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required:
    - 1...
  spatio bench arm:
    arguments: []
    flags:
    - --episodes VALUE
    - --noise VALUE
    - --calibrate
    - --no-calibrate
    - --policy VALUE
    - --seed VALUE
    - --out VALUE
    - --phrasing VALUE
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required: []
  spatio bench metaworld:
    arguments: []
    flags:
    - --task VALUE...
    - --policy VALUE
    - --episodes VALUE
    - --seed VALUE
    - --out VALUE
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required: []
  spatio bench speed:
    arguments: []
    flags:
    - --only VALUE...
    - --episodes VALUE
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required: []
  spatio data label:
    arguments:
    - '1'
    flags:
    - --out VALUE
    - --frames VALUE
    - --camera VALUE
    - --stream VALUE
    - --depth-stream VALUE
    - --depth-teacher VALUE
    - --metric
    - --token-teacher VALUE
    - --name VALUE...
    - --detector VALUE
    - --threshold VALUE
    - --coco VALUE
    - --mark VALUE...
    - --container VALUE...
    - --device VALUE
    - --json
    required:
    - '1'
  spatio data record:
    arguments: []
    flags:
    - --task VALUE...
    - --from VALUE
    - --episodes VALUE
    - --out VALUE
    - --camera-period VALUE
    - --seed VALUE
    - --port VALUE
    - --id VALUE
    - --leader-port VALUE
    - --leader-id VALUE
    - --webcam VALUE
    - --calibration VALUE
    - --json
    required:
    - --task VALUE...
  spatio data scenes:
    arguments: []
    flags:
    - --out VALUE
    - --frames VALUE
    - --seed VALUE
    - --json
    required: []
  spatio data questions:
    arguments: []
    flags:
    - --out VALUE
    - --frames VALUE
    - --seed VALUE
    - --json
    required: []
  spatio data tabletop:
    arguments: []
    flags:
    - --out VALUE
    - --videos VALUE
    - --seed VALUE
    - --json
    required: []
  spatio policy train:
    arguments: []
    flags:
    - --data VALUE
    - --out VALUE
    - --features VALUE...
    - --refresh VALUE
    - --steps VALUE
    - --stream VALUE
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required: []
  spatio vsi run:
    arguments: []
    flags:
    - --out VALUE
    - --model VALUE
    - --data VALUE
    - --frames VALUE
    - --sampler VALUE
    - --input VALUE
    - --limit VALUE
    - --skip-broken
    - --parser VALUE
    - --protocol VALUE
    - --no-spatial
    - --device VALUE
    - --dtype VALUE
    - --json
    required:
    - --out VALUE
  spatio vsi score:
    arguments:
    - '1'
    flags:
    - --data VALUE
    - --parser VALUE
    - --chart VALUE
    - --json
    required:
    - '1'
  spatio vsi compare:
    arguments:
    - '1'
    - '2'
    flags:
    - --parser VALUE
    - --json
    required:
    - '1'
    - '2'
  spatio arm run:
    arguments:
    - '1'
    flags:
    - --port VALUE
    - --id VALUE
    - --webcam VALUE
    - --calibration VALUE
    - --dry-run
    - --allow-unfamiliar
    - --rehearse
    - --objects VALUE
    - --table VALUE
    - --seed VALUE
    - --out VALUE
    - --rerun
    - --rerun-to VALUE
    - --policy VALUE
    - --uncertainty VALUE...
    - --router VALUE...
    - --planner VALUE...
    - --adapter VALUE...
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required:
    - '1'
  spatio arm calibrate-camera:
    arguments: []
    flags:
    - --port VALUE
    - --id VALUE
    - --webcam VALUE
    - --out VALUE
    - --sheets VALUE
    - --sheets-only
    - --intrinsics VALUE
    - --overwrite
    - --rehearse
    - --seed VALUE
    - --json
    required: []
  spatio arm adapt:
    arguments: []
    flags:
    - --name VALUE...
    - --container VALUE...
    - --frames VALUE
    - --out VALUE
    - --webcam VALUE
    - --calibration VALUE
    - --depth-teacher VALUE
    - --detector VALUE
    - --threshold VALUE
    - --coco VALUE
    - --rehearse
    - --seed VALUE
    - --effort VALUE
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required: []
  spatio arm park:
    arguments: []
    flags:
    - --port VALUE
    - --id VALUE
    - --calibration VALUE
    - --json
    required: []
  spatio arm release:
    arguments: []
    flags:
    - --port VALUE
    - --json
    required:
    - --port VALUE
  spatio arm emulate:
    arguments: []
    flags:
    - --objects VALUE
    required: []
  spatio modules list:
    arguments: []
    flags:
    - --json
    required: []
  spatio modules eval:
    arguments:
    - '1'
    flags:
    - --study VALUE
    - --scale VALUE
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required:
    - '1'
  spatio modules prepare:
    arguments: []
    flags:
    - --study VALUE
    - --scale VALUE
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required: []
  spatio modules fit:
    arguments:
    - '1'
    flags:
    - --out VALUE
    - --study VALUE
    - --scale VALUE
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required:
    - '1'
  spatio modules payoff:
    arguments: []
    flags:
    - --uncertainty VALUE...
    - --task VALUE
    - --episodes VALUE
    - --seed VALUE
    - --phrasing VALUE
    - --out VALUE
    - --stream
    - --no-stream
    - --model VALUE
    - --device VALUE
    - --dtype VALUE
    - --json
    required: []
launch:
  arm.launch.py: [adapter, allow_unfamiliar, arm, calibration, camera_info, controller, dds_profile, depth_sensor,
    find, id, image, instruction, joint_states, model, namespace, objects, params_file, planner, policy,
    port, rehearse, router, rviz, rviz_frame, uncertainty, use_sim_time, webcam]
  node.launch.py: [dds_profile, namespace, params_file, use_sim_time]
  perception.launch.py: [adapter, calibration, camera_info, dds_profile, depth_sensor, find, image, model,
    namespace, params_file, router, rviz, rviz_frame, uncertainty, use_sim_time]
  sim.launch.py: [adapter, calibration, camera_info, dds_profile, depth_sensor, find, image, instruction,
    model, namespace, objects, params_file, planner, policy, router, rviz, rviz_frame, seed, task, uncertainty,
    use_sim_time]
json:
  scene:
  - aligned
  - familiar
  - features
  - features.words
  - features.words.base64
  - features.words.dtype
  - features.words.shape
  - frame
  - intent
  - intent.by_place
  - intent.destination
  - intent.instruction
  - intent.object
  - intent.steps
  - intent.unknown
  - intent.verb
  - matches
  - matches.the bowl
  - matches.the bowl[].candidates
  - matches.the bowl[].colour
  - matches.the bowl[].confidence
  - matches.the bowl[].cues
  - matches.the bowl[].cues.brightness
  - matches.the bowl[].cues.colour_doubt
  - matches.the bowl[].cues.depth_confidence
  - matches.the bowl[].cues.dissent
  - matches.the bowl[].cues.kind_doubt
  - matches.the bowl[].cues.lift
  - matches.the bowl[].cues.log_pixels
  - matches.the bowl[].cues.novelty
  - matches.the bowl[].cues.presence_doubt
  - matches.the bowl[].cues.range
  - matches.the bowl[].cues.steepness
  - matches.the bowl[].height
  - matches.the bowl[].hollow
  - matches.the bowl[].kind
  - matches.the bowl[].label
  - matches.the bowl[].misfits
  - matches.the bowl[].pixel
  - matches.the bowl[].position
  - matches.the bowl[].region
  - matches.the bowl[].width
  - matches.the bowl[].yaw
  - matches.the mug
  - model
  - objects
  - objects[].candidates
  - objects[].colour
  - objects[].confidence
  - objects[].cues
  - objects[].cues.brightness
  - objects[].cues.colour_doubt
  - objects[].cues.depth_confidence
  - objects[].cues.dissent
  - objects[].cues.kind_doubt
  - objects[].cues.lift
  - objects[].cues.log_pixels
  - objects[].cues.novelty
  - objects[].cues.presence_doubt
  - objects[].cues.range
  - objects[].cues.steepness
  - objects[].height
  - objects[].hollow
  - objects[].kind
  - objects[].label
  - objects[].misfits
  - objects[].pixel
  - objects[].position
  - objects[].region
  - objects[].width
  - objects[].yaw
  - obstacles
  - stamp
  - table_height
  perceive:
  - '[].aligned'
  - '[].cloud'
  - '[].depth'
  - '[].depth_image'
  - '[].familiar'
  - '[].image'
  - '[].novelty'
  - '[].objects'
  - '[].objects[].confidence'
  - '[].objects[].found'
  - '[].objects[].frame'
  - '[].objects[].instances'
  - '[].objects[].instances[].confidence'
  - '[].objects[].instances[].label'
  - '[].objects[].instances[].pixel'
  - '[].objects[].instances[].position'
  - '[].objects[].label'
  - '[].objects[].pixel'
  - '[].objects[].position'
  - '[].objects[].query'
  - '[].overlay'
  ask:
  - answer
  - dtype
  - files
  - frame_indices
  - model
  - prompt
  - spatial
  demo:
  - camera
  - image
  - instruction
  - objects
  - reason
  - result
  - success
  - understood
  - understood.action
  - understood.destination
  - understood.object
  - video
  doctor:
  - checks
  - checks[].detail
  - checks[].name
  - checks[].ok
  - ok
  modules list:
  - '[].flags'
  - '[].kind'
  - '[].name'
  - '[].summary'
  bench sim:
  - attempted
  - episodes
  - episodes_per_minute
  - failures
  - folder
  - interval
  - mean_seconds
  - report
  - seeds
  - settings
  - settings.job
  - settings.model
  - settings.phrasing
  - settings.policy
  - settings.stream
  - settings.table
  - settings.task
  - success_rate
  - versions
  - versions.av
  - versions.mink
  - versions.mujoco
  - versions.numpy
  - versions.python
  - versions.spatio-robotics
  - versions.torch
  - versions.transformers
  bench sim, oracle:
  - attempted
  - episodes
  - episodes_per_minute
  - failures
  - folder
  - interval
  - mean_seconds
  - report
  - seeds
  - settings
  - settings.job
  - settings.model
  - settings.phrasing
  - settings.policy
  - settings.table
  - settings.task
  - success_rate
  - versions
  - versions.av
  - versions.mink
  - versions.mujoco
  - versions.numpy
  - versions.python
  - versions.spatio-robotics
  - versions.torch
  - versions.transformers
  data questions:
  - folder
  - frames
  data record:
  - episodes
  - folder
  - frames
  train:
  - model
  - ranks
  - stages
  - stages.heads
  policy train:
  - spatiolm
  - spatiolm.held_out
  - spatiolm.policy
  vsi run:
  - benchmark
  - chart
  - constant_baseline
  - constant_baseline_tasks
  - constant_baseline_tasks.object_counting
  - constant_baseline_tasks.object_rel_distance
  - debiased
  - debiased_constant_baseline
  - debiased_interval
  - interval
  - lenient_interval
  - lenient_unofficial
  - notes
  - overall
  - parser
  - partial
  - predictions
  - processes
  - questions
  - settings
  - settings.dtype
  - settings.files
  - settings.frames
  - settings.input
  - settings.job
  - settings.model
  - settings.questions
  - settings.sampler
  - settings.spatial
  - task_intervals
  - task_intervals.object_counting
  - task_intervals.object_rel_distance
  - tasks
  - tasks.object_counting
  - tasks.object_rel_distance
  - unparsed
  - versions
  - versions.av
  - versions.mink
  - versions.mujoco
  - versions.numpy
  - versions.python
  - versions.spatio-robotics
  - versions.torch
  - versions.transformers
  vsi score:
  - benchmark
  - constant_baseline
  - constant_baseline_tasks
  - constant_baseline_tasks.object_counting
  - constant_baseline_tasks.object_rel_distance
  - debiased
  - debiased_constant_baseline
  - debiased_interval
  - interval
  - lenient_interval
  - lenient_unofficial
  - notes
  - overall
  - parser
  - partial
  - questions
  - task_intervals
  - task_intervals.object_counting
  - task_intervals.object_rel_distance
  - tasks
  - tasks.object_counting
  - tasks.object_rel_distance
  - unparsed
  vsi compare:
  - benchmark
  - constant_baseline
  - difference
  - first
  - first_interval
  - interval
  - notes
  - partial
  - questions
  - second
  - second_interval
  - task_intervals
  - task_intervals.object_counting
  - task_intervals.object_rel_distance
  - tasks
  - tasks.object_counting
  - tasks.object_rel_distance
