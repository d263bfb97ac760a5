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
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from spatio_robot import Pose
from spatio_robot.geometry.camera_file import save_camera
from spatio_robot.ros import images
from spatio_robot.ros.messages import header
from spatio_robot.utils.progress import track
from spatio_sim.benchmarks.statistics import wilson_interval
from spatio_sim.demo import EVERYDAY_OBJECTS, demo_episode
from spatio_sim.world.world import World
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray


def place(stack, options):
    """The place benchmark's first seeds, and the period of the commands as a listener gets them."""
    arrivals, periods, failures, stops, false_successes = [], [], {}, 0, 0
    stack.node.create_subscription(
        JointTrajectory, "joint_trajectory", lambda _: arrivals.append(time.monotonic()), 100
    )
    stack.start_simulation({"task": "place", "seed": options.seed}, arm=options.arm)
    stack.diagnostic("perception", "OK")
    for seed in track(range(options.seed, options.seed + options.episodes), "Episodes"):
        if seed > options.seed:
            stack.call("sim/next_episode")
        instruction = stack.next("sim/truth", lambda truth, seed=seed: truth["seed"] == seed)[
            "instruction"
        ]
        arrivals.clear()
        outcome = stack.outcome(stack.instruct(instruction))
        periods += np.diff(arrivals).tolist()
        time.sleep(1)
        if not stack.next("sim/truth")["achieved"]:
            failures[seed] = f"{outcome['outcome']}: {outcome['detail']}"
            false_successes += outcome["state"] == "succeeded"
        if outcome["outcome"] in ("stopped", "unsafe"):
            stops += 1
            stack.call("reset")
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
        "false_successes": false_successes,
        "safety_stops": stops,
        "commands": len(periods),
        "command_period_ms": percentiles,
        **{
            node: {pair.key: pair.value for pair in stack.diagnostic(node, "").values}
            for node in ("policy", "perception")
        },
    }


def changing_table(world):
    """Yields pictures for ever. Before each, one object leaves the table, or comes to a new place."""
    rng, items = np.random.default_rng(0), world.layout.items
    is_there = np.ones(len(items), bool)
    while True:
        index = rng.integers(len(items))
        is_there[index] ^= True
        shift = [*rng.uniform(-0.03, 0.03, 2), 0 if is_there[index] else 50]
        turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).as_matrix()
        world.move_item(index, Pose(turn, np.add(items[index].position, shift)))
        yield images.encode_image(world.photograph(), header(0))


def memory(stack, options):
    """The perception node's resident memory each minute, under 640x480 frames at 30 Hz."""
    world = World(demo_episode(None, None, EVERYDAY_OBJECTS, 0).layout)
    save_camera(stack.folder / "lens.yaml", world.layout.camera)
    pictures, infos = stack.publisher("image", Image), stack.publisher("camera_info", CameraInfo)
    info, table, sent = (
        images.to_camera_info(world.layout.camera, header(0)),
        changing_table(world),
        0,
    )
    frame = next(table)

    def replay():
        nonlocal sent
        frame.header = info.header = header(time.time(), "lens")
        infos.publish(info)
        pictures.publish(frame)
        sent += 1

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
    stack.start("perception", calibration=str(stack.folder / "lens.yaml"), find="the banana")
    stack.diagnostic("perception", "OK")
    status, resident, sent = Path(f"/proc/{stack.processes['perception'].pid}/status"), [], 0
    for _ in track(range(options.minutes), "Minutes"):
        readings, end = [], time.monotonic() + 60
        while time.monotonic() < end:
            time.sleep(3)
            frame = next(table)
            readings.append(int(status.read_text().split("VmRSS:")[1].split()[0]) / 1024)
        # A pass that is under way holds memory of its own.
        resident.append(round(min(readings)))
    figures = {pair.key: pair.value for pair in stack.diagnostic("perception", "").values}
    world.close()
    return {"frames": sent, "resident_mb_each_minute": resident, "perception": figures}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["place", "memory"])
    parser.add_argument("--episodes", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--arm", choices=["panda", "ur5e"], help="behind emulated controllers")
    parser.add_argument("--minutes", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(Stack(folder)) as stack:
        print(
            json.dumps({"place": place, "memory": memory}[options.what](stack, options), indent=2)
        )
