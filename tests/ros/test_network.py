"""Two machines, as two network namespaces with a cable between them."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import CONFIG
from sensor_msgs.msg import JointState
from std_msgs.msg import String

LAPTOP, BOX = "10.99.0.1", "10.99.0.2"
NETWORKED = {
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
    "FASTRTPS_DEFAULT_PROFILES_FILE": str(CONFIG / "dds_two_machines.xml"),
}


class Box:
    """The other machine. ``prefix`` runs a command on it."""

    def __init__(self):
        own_memory = "mount -t tmpfs tmpfs /dev/shm && echo ready && exec sleep infinity"
        self._keeper = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", own_memory], stdout=subprocess.PIPE
        )
        self._keeper.stdout.readline()
        self.prefix = ["nsenter", "-t", str(self._keeper.pid), "--net", "--mount"]
        here = f"link add name here type veth peer name there netns {self._keeper.pid}"
        for words in (here, f"address add {LAPTOP}/24 dev here", "link set here up"):
            subprocess.run(["ip", *words.split()], check=True)
        for words in (f"address add {BOX}/24 dev there", "link set lo up", "link set there up"):
            self.ip(words)

    def ip(self, words):
        subprocess.run([*self.prefix, "ip", *words.split()], check=True)

    def received(self):
        """The bytes that have come over the cable."""
        table = Path(f"/proc/{self._keeper.pid}/net/dev").read_text().splitlines()
        return next(int(row.split()[1]) for row in table if "there:" in row)

    def close(self):
        subprocess.run(["ip", "link", "delete", "here"], check=True)
        self._keeper.kill()
        self._keeper.wait()


@pytest.fixture
def box():
    if not os.environ.get("SPATIO_OWN_NETWORK"):
        pytest.skip("this needs a network namespace of its own, as make test-ros makes")
    box = Box()
    yield box
    box.close()


# It prints which of the topics it sees, a while after it has seen the first.
LISTENER = """
import rclpy, sys, time
rclpy.init()
node = rclpy.create_node("stranger")
while not node.count_publishers(sys.argv[1]):
    rclpy.spin_once(node, timeout_sec=0.1)
time.sleep(3)
print(*(topic for topic in sys.argv[1:] if node.count_publishers(topic)))
"""
SETTINGS = {
    "open": {},
    "humble": {"ROS_LOCALHOST_ONLY": "1"},
    "jazzy": {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"},
}


def test_localhost_only_hides_the_arm_even_from_a_machine_that_asks_for_it(box, stack, monkeypatch):
    # Fast DDS also reads a profile of this name from the working folder.
    shutil.copy(CONFIG / "dds_shared_memory.xml", stack.folder / "DEFAULT_FASTRTPS_PROFILES.xml")
    monkeypatch.chdir(stack.folder)
    for name, setting in SETTINGS.items():
        stack.listen(name, String)
        stack.start("arm", {"arm_status": name}, environment=NETWORKED | setting)
        stack.processes[name] = stack.processes.pop("arm")
        stack.first(name)
    topics = [f"{stack.namespace}/{name}" for name in SETTINGS]
    seen = subprocess.check_output(
        [*box.prefix, sys.executable, "-c", LISTENER, *topics],
        env=os.environ | NETWORKED | {"ROS_STATIC_PEERS": LAPTOP},
        text=True,
        timeout=60,
    )
    assert seen.split() == topics[:1]


FAST_CLOCK = """
import rclpy, time
from rosgraph_msgs.msg import Clock
rclpy.init()
clock = rclpy.create_node("clock").create_publisher(Clock, "/clock", 1)
while rclpy.ok():
    clock.publish(Clock(clock=rclpy.time.Time(seconds=time.time() + 3600).to_msg()))
    time.sleep(0.1)
"""
HEARTBEAT = """
import rclpy, sys
from rclpy.wait_for_message import wait_for_message
from std_msgs.msg import Header
rclpy.init()
print(wait_for_message(Header, rclpy.create_node("ear"), sys.argv[1], time_to_wait=30)[1].stamp.sec)
"""


@pytest.mark.skipif(not shutil.which("ros2"), reason="ros2 is not on the PATH")
def test_one_launch_command_serves_both_machines(box, stack):
    pytest.importorskip("tf2_msgs", reason="the camera's pose crosses the link as TF")
    stack.listen("sim/truth", String)
    command = ["ros2", "launch", "spatio_robotics", "sim.launch.py", "arm:=ur5e"]
    command += [f"namespace:={stack.namespace}", "instruction:=put the red cube in the bowl"]
    stack.run("laptop", [*command, "machine:=arm"], NETWORKED)
    stack.run("box", [*box.prefix, *command, "machine:=model"], NETWORKED)
    assert stack.outcome("instruction-1")["state"] == "succeeded", stack.logs()
    assert stack.next("sim/truth")["objects"][0]["on"] == "bowl"
    logs = [(stack.folder / f"{name}.log").read_text() for name in ("laptop", "box")]
    assert [log.count("process started") for log in logs] == [3, 1]


def test_the_arm_holds_while_the_link_to_the_model_is_cut_and_then_carries_on(box, stack):
    stack.run("clock", [*box.prefix, sys.executable, "-c", FAST_CLOCK], NETWORKED)
    for topic, kind in (("joint_states", JointState), ("sim/truth", String)):
        stack.listen(topic, kind)
    calibration = str(stack.folder / "camera.yaml")
    stack.start("simulator", environment=NETWORKED, calibration=calibration)
    stack.start("policy", environment=NETWORKED, allow_unfamiliar=True)
    stack.start(
        "perception",
        None,
        box.prefix,
        NETWORKED,
        calibration=calibration,
        compressed=True,
        use_sim_time=True,
        model="tabletop-0.2",
    )
    request = stack.instruct("put the red cube in the bowl")
    stack.status(request, "running", words="lifting")

    box.ip("link set there down")
    stack.status(request, "holding", words="heartbeat has stopped")
    assert stack.travel(4) < 0.005
    box.ip("link set there up")

    before, started = box.received(), time.monotonic()
    assert stack.outcome(request)["state"] == "succeeded", stack.logs()
    assert stack.next("sim/truth")["objects"][0]["on"] == "bowl"
    # One raw picture a second would be more than this, and five were taken.
    assert (box.received() - before) / (time.monotonic() - started) < 640 * 480 * 3
    ear = [sys.executable, "-c", HEARTBEAT, f"{stack.namespace}/heartbeat"]
    assert int(subprocess.check_output(ear, env=os.environ | NETWORKED)) > time.time() + 3000
