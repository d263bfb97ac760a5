"""Stands in for the perception node with the simulator's truth, so that a test needs no model."""

import time
from dataclasses import replace

from sensor_msgs.msg import JointState
from spatio_perception.scene.serialization import scene_to_json
from spatio_robot import Pose, load_arm
from spatio_robot.ros.camera_names import topic_of
from spatio_robot.ros.messages import to_json, to_seconds
from spatio_sim.demo import demo_episode
from spatio_sim.ros.painter import simulated_camera
from spatio_sim.scene_sources import OracleSource
from spatio_sim.tasks.judges import Task
from spatio_sim.world.world import World
from std_msgs.msg import Header, String

OBJECTS = "red cube,bowl"
PLACE = "put the red cube in the bowl"


class Oracle:
    """Every instruction means ``PLACE``. Scenes are ``age`` seconds old, and stop while it ``is_blind``.

    With a ``camera``'s name, its scenes tell of that camera, as placed by the joints that the stack hears.
    """

    def __init__(self, stack, arm, camera=None):
        self.age, self.is_blind, self._stack = 0.0, False, stack
        self._world = World(demo_episode(None, None, OBJECTS, 0, arm=load_arm(arm)).layout)
        self._source = OracleSource(self._world, Task("place", 0, 1))
        self.camera = camera and simulated_camera(self._world.layout, camera)
        self._scenes = stack.publisher(topic_of(camera or "fixed", "scene"), String)
        self._heartbeat = stack.publisher(topic_of(camera or "fixed", "heartbeat"), Header)
        stack.listen("sim/truth", String)
        stack.every(0.2, self._publish)

    def _publish(self):
        world, heard = self._world, list(self._stack.heard["sim/truth"])
        if self.is_blind:
            return
        self._heartbeat.publish(Header())
        if heard:
            for index, thing in enumerate(heard[-1]["objects"]):
                world.move_item(index, Pose(world.pose_of(index).rotation, thing["position"]))
            scene = replace(self._source.look(PLACE, 0), stamp=time.time() - self.age)
            if self.camera:
                if not (joints := list(self._stack.heard["joint_states"])):
                    return
                placed = world.kinematics.placed(self.camera, joints[-1].position)
                scene = replace(scene, camera=placed, stamp=to_seconds(joints[-1].header.stamp))
            self._scenes.publish(to_json(scene.stamp, scene_to_json(scene)))

    @property
    def is_placed(self):
        return self._stack.next("sim/truth")["objects"][0]["on"] == "bowl"


def start_controlled_arm(stack, arm, simulator=None, **common):
    """Starts the arm behind emulated controllers, its node and the policy. Returns their oracle."""
    stack.listen("joint_states", JointState)
    stack.listen("arm_status", String)
    common |= {"arm": arm}
    own = {"objects": OBJECTS, "camera_rate": 3.0, **common, **(simulator or {})}
    stack.start("control_simulator", **own)
    stack.start("arm", **common)
    stack.start("policy", **common)
    return Oracle(stack, arm)
