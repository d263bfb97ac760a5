"""Run the skills on an arm and a camera of your own. A Gymnasium environment stands in for both."""

import gymnasium
import spatio_sim  # noqa: F401  (it registers the environments)
from spatio_perception import Perceiver
from spatio_policies import PolicyFactory, run_policy
from spatio_robot import CONTROL_PERIOD, SO101, Guard, JointState, Kinematics


class Robot:
    """``read`` and ``send`` make it an Arm, and ``look`` makes it SceneSource."""

    def __init__(self, env):
        self.env, self.time, self.stream = env, 0.0, Perceiver.load().stream()
        self.observation, self.info = env.reset(seed=0)

    def read(self):
        return JointState(self.observation["agent_pos"].astype(float), self.time)

    def send(self, target):
        self.observation, *_, self.info = self.env.step(self.env.unwrapped.action_for(target))
        self.time += CONTROL_PERIOD

    def look(self, instruction, since):
        # On a real arm, run this on another thread and return None until it is ready.
        image, camera = self.observation["pixels"], self.info["camera"]
        return self.stream.perceive(image, camera, instruction=instruction, stamp=self.time).scene


with gymnasium.make("spatio/Lift-v0", image_size=(400, 300)) as env:
    robot, kinematics = Robot(env), Kinematics(SO101)
    print(robot.info["instruction"])
    policy = PolicyFactory.load("skills").start(kinematics, robot, robot.info["instruction"])
    outcome = run_policy(policy, robot, Guard(kinematics, robot.read().positions))
    print(f"{outcome.code}: {outcome.reason}")
