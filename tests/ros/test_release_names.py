"""No topic, service, parameter or JSON key of release 0.2's nodes goes away.

The nodes share this process, which is far quicker than one each. Run as a program, this file
records the names: see tests/release/README.md.
"""

import json
import os
import re
import runpy
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from unittest import mock

import pytest
import yaml

RELEASE = Path(__file__).resolve().parents[1] / "release"
RECORDED = RELEASE / "0.2" / "ros.yaml"
JSON_TOPICS = ("scene", "answer", "status", "arm_status", "sim/truth", "grounding")
# rclpy gives every node these, and they differ between distributions.
STOCK = re.compile("parameter|type_description")
PARAMETERS = {
    "simulator": {"calibration": "sim.yaml", "use_sim_time": True},
    "perception": {"model": "checkpoint", "calibration": "sim.yaml", "threads": 1},
    "policy": {"instruction": "pick up the red cube"},
    "camera": {"webcam": "questions/tabletop/first.mp4"},
    "emulator": {"folder": "rig"},
    "arm": {"port": "rig/port", "id": "rig/ranges.json", "calibration": "rig/calibration.yaml"},
}
# The nodes of a group run together.
GROUPS = (("simulator", "perception", "policy"), ("arm", "camera"), ("emulator", "so101"))


def build(name):
    """Builds the node that an installed executable would run."""
    from harness import PREFIX

    with mock.patch("spatio_robot.ros.runner.run_node") as run_node:
        runpy.run_path(str(PREFIX / "lib/spatio_robotics" / f"{name}_node"))
    return resolve_name(run_node.call_args.args[0])()


def names_of(node):
    def topics(ends):
        return sorted({f"{end.topic_name} {end.msg_type.__name__}" for end in ends})

    parameters = node.get_parameters_by_prefix("")
    names = {
        "name": [node.get_name()],
        "publishes": topics(node.publishers),
        "subscribes": topics(node.subscriptions),
        "services": sorted(f"{end.srv_name} {end.srv_type.__name__}" for end in node.services),
        "parameters": sorted(f"{name} {one.type_.name}" for name, one in parameters.items()),
    }
    return {
        kind: [name for name in found if not STOCK.search(name)] for kind, found in names.items()
    }


def message_keys(probe):
    """Returns the keys of the first message on each JSON topic."""
    from spatio_robot.ros.plumbing import LATCHED
    from std_msgs.msg import String

    json_keys, heard = runpy.run_path(str(RELEASE / "surface.py"))["json_keys"], {}
    for topic in JSON_TOPICS:
        probe.create_subscription(
            String,
            topic,
            lambda message, topic=topic: heard.setdefault(topic, json.loads(message.data)),
            LATCHED if topic in ("status", "grounding") else 10,
        )
    question, deadline = probe.create_publisher(String, "question", 10), time.monotonic() + 120
    while missing := set(JSON_TOPICS) - set(heard):
        assert time.monotonic() < deadline, f"nothing came on {missing}"
        if "scene" in heard and "answer" not in heard:
            question.publish(String(data="Why?"))
        time.sleep(0.3)
    # What a scene holds depends on the picture. Its inner keys are pinned in tests/release.
    heard["scene"] = dict.fromkeys(heard["scene"])
    return {topic: json_keys(heard[topic]) for topic in JSON_TOPICS}


def describe(group):
    """Runs a group of nodes in the current folder, and returns their names."""
    import harness  # noqa: F401  It keeps DDS on loopback.
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    with tarfile.open(RELEASE / "0.2" / "files.tar.xz") as archive:
        archive.extractall(filter="data")
    Path("rig").mkdir(exist_ok=True)
    given = {name: {"ros__parameters": values} for name, values in PARAMETERS.items()}
    Path("parameters.yaml").write_text(yaml.safe_dump(given))
    arguments = ["--ros-args", "--params-file", "parameters.yaml"]
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    executor, done, found = SingleThreadedExecutor(), threading.Event(), {}

    def spin():
        while not done.is_set():
            executor.spin_once(0.05)

    with ExitStack() as nodes:
        nodes.callback(rclpy.shutdown)
        thread = threading.Thread(target=spin)

        def add(name):
            node = build(name)
            nodes.callback(node.destroy_node)
            executor.add_node(node)
            found[name] = names_of(node)

        # Loading is slow beside a running simulator. Only the driver needs an answer as it starts.
        for name in (name for name in group if name != "so101"):
            add(name)
        thread.start()
        try:
            if "so101" in group:
                add("so101")
            if "perception" in group:
                probe = rclpy.create_node("probe")
                nodes.callback(probe.destroy_node)
                executor.add_node(probe)
                found["json"] = message_keys(probe)
        finally:
            done.set()
            thread.join()
    return found


@pytest.mark.parametrize("group", GROUPS, ids="-".join)
def test_the_nodes_keep_their_names(group, tmp_path, monkeypatch):
    pytest.importorskip("rclpy", reason="these tests need ROS 2: run `make test-ros`")
    if "so101" in group:
        pytest.importorskip("lerobot", reason="LeRobot needs Python 3.12")
    # In a process of their own, since OpenGL here belongs to whichever thread drew first.
    program = (
        "import json, test_release_names as t; json.dump(t.describe(%r), open('names.json', 'w'))"
    )
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=":")
    subprocess.run(
        [sys.executable, "-c", program % (group,)], cwd=tmp_path, check=True, timeout=300
    )
    recorded = yaml.safe_load(RECORDED.read_text())
    for part, today in json.loads((tmp_path / "names.json").read_text()).items():
        for kind, old in recorded[part].items():
            assert set(old) - set(today[kind]) == set(), f"{part}: {kind}"


if __name__ == "__main__":
    assert RELEASE.parents[1] not in Path(resolve_name("spatio_robot").__file__).parents
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        content = {part: names for group in GROUPS for part, names in describe(group).items()}
    text = yaml.safe_dump(content, sort_keys=False)
    RECORDED.write_text(f"# Written by release 0.2 (commit 29b0e26). Do not edit.\n{text}")
