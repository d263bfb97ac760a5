"""Nodes as separate processes, started as the launch files start them, and a probe to talk to them."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections import defaultdict, deque
from pathlib import Path

import numpy as np
import rclpy
import yaml
from ament_index_python import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from std_srvs.srv import Trigger

PREFIX = Path(get_package_prefix("spatio_robotics"))
CONFIG = PREFIX / "share/spatio_robotics/launch/config"
HISTORY = QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NODE_NAMES = {"so101": "arm", "control_simulator": "simulator"}

os.environ.update(
    FASTRTPS_DEFAULT_PROFILES_FILE=str(CONFIG / "dds_loopback.xml"),
    ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
    ROS_DOMAIN_ID=str(1 + os.getpid() % 100),
    PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
)


class Stack:
    """One namespace's processes. ``heard[topic]`` holds the latest messages, JSON ones decoded."""

    def __init__(self, folder):
        self.folder, self.namespace, self.processes = Path(folder), f"/t{uuid.uuid4().hex[:8]}", {}
        self.heard = defaultdict(lambda: deque(maxlen=20_000))
        self._publishers = {}
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("probe", namespace=self.namespace)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._open = True
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()
        self.listen("/diagnostics", DiagnosticArray)
        self.listen("status", String, HISTORY)

    def _spin(self):
        while self._open:
            self._executor.spin_once(0.05)

    def run(self, name, command, environment=None):
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                command,
                stdout=log,
                stderr=log,
                start_new_session=True,
                env=os.environ | (environment or {}),
            )

    def start(
        self, name, remap=None, prefix=(), environment=None, file="spatio.yaml", **parameters
    ):
        """``prefix`` is a command that runs the node, and ``file`` one of the shipped ones.

        A name such as "wrist/perception" starts the node in that camera's namespace.
        """
        namespace, _, kind = f"{self.namespace}/{name}".rpartition("/")
        name = name.replace("/", "-")
        overrides = self.folder / f"{name}.yaml"
        own = f"{namespace}/{NODE_NAMES.get(kind, kind)}"
        overrides.write_text(
            yaml.safe_dump({own: {"ros__parameters": {"use_sim_time": False, **parameters}}})
        )
        command = [*prefix, PREFIX / "lib/spatio_robotics" / f"{kind}_node", "--ros-args"]
        command += ["-r", f"__ns:={namespace}"]
        command += ["--params-file", CONFIG / file, "--params-file", overrides]
        command += [word for old, new in (remap or {}).items() for word in ("-r", f"{old}:={new}")]
        self.run(name, command, environment)

    def start_simulation(self, simulator=None, policy="skills", modules=None, arm=None, **common):
        """With an ``arm``, that is behind emulated controllers, as its shipped configuration says."""
        self.listen("sim/truth", String)
        self.calibration = str(self.folder / "camera-pose.yaml")
        if arm:
            common["file"] = f"{arm}_control.yaml"
            self.start("arm", **common)
        name = "control_simulator" if arm else "simulator"
        self.start(name, calibration=self.calibration, **(simulator or {}), **common)
        common |= {"modules": modules} if modules else {}
        self.start("perception", calibration=self.calibration, **common)
        self.start("policy", allow_unfamiliar=True, policy=policy, **common)

    def kill(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def logs(self):
        return "\n".join(
            f"--- {path.name}\n{path.read_text()[-3000:]}" for path in self.folder.glob("*.log")
        )

    def interrupt(self):
        """Ctrl+C. Returns each process's exit status."""
        for process in self.processes.values():
            process.send_signal(signal.SIGINT)
        return {name: process.wait(60) for name, process in self.processes.items()}

    def close(self):
        try:
            self.interrupt()
        finally:
            for process in self.processes.values():
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
            self._open = False
            self._thread.join()
            self.node.destroy_node()
            rclpy.shutdown()

    def listen(self, topic, kind, quality=10):
        def keep(message):
            self.heard[topic].append(json.loads(message.data) if kind is String else message)

        self.node.create_subscription(kind, topic, keep, quality)

    def publisher(self, topic, kind):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(kind, topic, 10)
        return self._publishers[topic]

    def every(self, period, callback):
        return self.node.create_timer(period, callback)

    def wait_for(self, condition, timeout=120):
        """The condition's first true value. Fails if a process has died meanwhile."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert all(process.poll() is None for process in self.processes.values()), self.logs()
            assert time.monotonic() < deadline, f"timed out\n{self.logs()}"
            time.sleep(0.02)
        return value

    def first(self, topic, condition=lambda _: True, timeout=120):
        return self.wait_for(
            lambda: next(filter(condition, list(self.heard[topic])), None), timeout
        )

    def next(self, topic, condition=lambda _: True):
        self.heard[topic].clear()
        return self.first(topic, condition)

    def diagnostic(self, node, words):
        """The node's next diagnostic with these words in it."""
        name = f"{self.namespace}/{node}"
        return self.next(
            "/diagnostics",
            lambda array: array.status[0].name == name and words in array.status[0].message,
        ).status[0]

    def call(self, service, kind=Trigger, request=None):
        client = self.node.create_client(kind, service)
        self.wait_for(client.service_is_ready)
        future = client.call_async(request or kind.Request())
        self.wait_for(future.done)
        return future.result()

    def set_parameter(self, node, name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self.call(f"{node}/set_parameters", SetParameters, request).results[0]

    def travel(self, seconds):
        """How far any joint moves in that time, once the arm has had a moment to stop."""
        time.sleep(0.6)
        self.heard["joint_states"].clear()
        time.sleep(seconds)
        return np.ptp([state.position for state in list(self.heard["joint_states"])], axis=0).max()

    def instruct(self, text):
        """Returns the request's id."""
        publisher, request = self.publisher("instruction", String), uuid.uuid4().hex
        self.diagnostic("policy", "")
        self.wait_for(publisher.get_subscription_count)
        publisher.publish(String(data=json.dumps({"id": request, "text": text})))
        return request

    def status(self, request, *states, words="", timeout=120):
        """The request's first status of this kind. Fails if it has ended without one."""
        ends = ("succeeded", "failed")

        def fits(status):
            return status["state"] in states and words in status["detail"]

        found = self.first(
            "status",
            lambda status: status["id"] == request and (fits(status) or status["state"] in ends),
            timeout,
        )
        assert fits(found), self.logs()
        return found

    def outcome(self, request):
        return self.status(request, "succeeded", "failed", timeout=300)
