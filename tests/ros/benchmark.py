"""Measures the ROS stack: ``make bench-ros ARGS=place`` or ``ARGS=memory``. Prints JSON."""

import argparse
import json
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseArray
from harness import Stack
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from spatio_robot.geometry.camera_file import save_camera
from spatio_robot.ros import images
from spatio_robot.ros.messages import header
from spatio_robot.utils.progress import track
from spatio_sim.benchmarks.statistics import wilson_interval
from spatio_sim.demo import demo_episode
from spatio_sim.world.world import World
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray


def place(stack, options):
    """The place benchmark's first seeds, and the period of the commands as a listener gets them."""
    arrivals, periods, failures = [], [], {}
    stack.node.create_subscription(
        JointTrajectory, "joint_trajectory", lambda _: arrivals.append(time.monotonic()), 100
    )
    stack.start_simulation({"task": "place"})
    stack.diagnostic("perception", "OK")
    for seed in track(range(options.episodes), "Episodes"):
        if seed:
            stack.call("sim/next_episode")
        instruction = stack.next("sim/truth", lambda truth, seed=seed: truth["seed"] == seed)[
            "instruction"
        ]
        arrivals.clear()
        outcome = stack.outcome(stack.instruct(instruction))
        periods += np.diff(arrivals).tolist()
        time.sleep(1)
        if not stack.next("sim/truth")["achieved"]:
            failures[seed] = outcome["detail"]
    successes = options.episodes - len(failures)
    percentiles = dict(
        zip(
            ("median", "p99", "max"),
            (1000 * np.percentile(periods, [50, 99, 100])).round(1).tolist(),
            strict=True,
        )
    )
    return {
        "episodes": options.episodes,
        "successes": successes,
        "interval": wilson_interval(successes, options.episodes),
        "failures": failures,
        "commands": len(periods),
        "command_period_ms": percentiles,
        "perception": {pair.key: pair.value for pair in stack.diagnostic("perception", "").values},
    }


def memory(stack, options):
    """The perception node's resident memory each minute, under 640x480 frames at 30 Hz."""
    frames = []
    for seed in range(10):
        with closing(World(demo_episode(None, None, None, seed).layout)) as world:
            frames.append(images.encode_image(world.photograph(), header(0)))
    save_camera(stack.folder / "lens.yaml", world.layout.camera)
    pictures, infos, sent = (
        stack.publisher("image", Image),
        stack.publisher("camera_info", CameraInfo),
        [0],
    )
    info = images.to_camera_info(world.layout.camera, header(0))

    def replay():
        frame = frames[sent[0] % len(frames)]
        frame.header = info.header = header(time.time(), "lens")
        infos.publish(info)
        pictures.publish(frame)
        sent[0] += 1

    outputs = {
        "depth": Image,
        "confidence": Image,
        "overlay": Image,
        "points": PointCloud2,
        "objects": PoseArray,
        "markers": MarkerArray,
        "scene": String,
    }
    for topic, kind in outputs.items():
        stack.node.create_subscription(kind, topic, lambda _: None, 1, raw=True)
    stack.every(1 / 30, replay)
    stack.start("perception", calibration=str(stack.folder / "lens.yaml"), find="the red cube")
    stack.diagnostic("perception", "OK")
    status, resident, first = Path(f"/proc/{stack.processes['perception'].pid}/status"), [], sent[0]
    for _ in track(range(options.minutes), "Minutes"):
        time.sleep(60)
        resident.append(round(int(status.read_text().split("VmRSS:")[1].split()[0]) / 1024))
    figures = {pair.key: pair.value for pair in stack.diagnostic("perception", "OK").values}
    return {"frames": sent[0] - first, "resident_mb_each_minute": resident, "perception": figures}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["place", "memory"])
    parser.add_argument("--episodes", type=int, default=20)
    parser.add_argument("--minutes", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(Stack(folder)) as stack:
        print(
            json.dumps({"place": place, "memory": memory}[options.what](stack, options), indent=2)
        )
