"""What is read from the stored files, in the same way by release 0.2 and by today's code.

Each function runs in the folder of the unpacked files, and returns plain JSON values.
"""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from spatio_perception import Perceiver, load_image
from spatio_perception.data.dataset import Dataset
from spatio_perception.training.sampling import read_weights
from spatio_policies import Outcome, Pilot
from spatio_policies.goals import Goal
from spatio_robot import (
    CONTROL_PERIOD,
    SO101,
    JointState,
    Kinematics,
    Plugins,
    load_arm,
    load_camera,
)
from spatio_robot.calibration.file import load_calibration

FINGERPRINT = "999ce804564fea87"
INSTRUCTION = "put the red cube in the bowl"
PHRASES = ("the green ball", "the mug")
OBJECT_FIELDS = ("label", "kind", "colour", "hollow", "confidence", "position", "width", "height")

# The commands whose JSON is pinned. Those with an --out in the archive resume what 0.2 left there.
COMMANDS = {
    "perceive": "perceive table.jpg --camera camera.yaml --find bowl --model tabletop-0.2",
    "ask": "ask table.jpg --question Why? --max-new-tokens 4 --model checkpoint",
    "demo": "demo --model checkpoint",
    "doctor": "doctor --model checkpoint",
    "modules list": "modules list",
    "bench sim": "bench sim --task lift --episodes 2 --clips 0 --out bench --model checkpoint",
    "bench sim, oracle": "bench sim --task lift --episodes 1 --policy oracle --out bench-oracle",
    "data questions": "data questions --frames 4 --out set",
    "data record": "data record --task lift --episodes 2 --out demonstrations",
    "train": "train --data set --weights frame-weights.json --from checkpoint --stage heads --effort 0.001",
    "policy train": "policy train --data demonstrations --steps 1 --model checkpoint",
    "vsi run": "vsi run --data questions --frames 2 --out vsi --model checkpoint",
    "vsi score": "vsi score vsi",
    "vsi compare": "vsi compare vsi vsi",
}


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return round(value, 6) if isinstance(value, float) else value


def pick(thing, *names):
    return {name: plain(getattr(thing, name)) for name in names}


def sample(array):
    """Returns an array's shape, and twelve of its values from first to last."""
    values = np.ravel(array).astype(float)
    places = np.linspace(0, len(values) - 1, 12).astype(int)
    return {"shape": list(np.shape(array)), "values": plain(np.nan_to_num(values[places]))}


def look(perceiver, features=()):
    image, camera = load_image("table.jpg"), load_camera("camera.yaml")
    return perceiver.perceive(
        image, camera, find=PHRASES, instruction=INSTRUCTION, features=features
    )


def scene_values(scene):
    def things(some):
        ordered = sorted(some, key=lambda thing: thing.pixel[0])
        return [
            {
                **pick(thing, *OBJECT_FIELDS),
                "pixel_in_hundreds": plain(thing.pixel / 100),
                "yaw": plain(thing.yaw) if thing.kind == "cube" else None,
            }
            for thing in ordered
        ]

    intent = ("instruction", "verb", "object", "destination", "unknown", "by_place", "steps")
    return {
        **pick(scene, "frame", "model", "aligned", "familiar", "table_height"),
        "intent": pick(scene.intent, *intent),
        "objects": things(scene.objects),
        "matches": {phrase: things(found) for phrase, found in scene.matches.items()},
    }


def whole_scene(scene):
    """Returns what ``scene_values`` does, and all else that a scene's JSON holds."""
    return {
        **scene_values(scene),
        "stamp": scene.stamp,
        "obstacles": sample(scene.obstacles),
        "features": {name: sample(array) for name, array in scene.features.items()},
        "details": [pick(one, "cues", "region", "candidates", "misfits") for one in scene.objects],
    }


def perception_values(seen):
    maps = {name: sample(getattr(seen, name)) for name in ("depth", "raw_depth", "confidence")}
    return {**scene_values(seen.scene), **maps}


def checkpoint():
    seen = look(Perceiver.load("checkpoint", "cpu", "float32"), ("spatiolm", "vlm", "words"))
    features = {name: sample(array) for name, array in seen.scene.features.items()}
    return {**perception_values(seen), "features": features}


def camera_values(camera):
    lens = pick(camera, "width", "height", "fx", "fy", "cx", "cy", "distortion", "table_height")
    return {**lens, **pick(camera.base_from_camera, "rotation", "translation")}


def camera_calibration():
    return camera_values(load_camera("camera.yaml"))


def arm_calibration():
    known = load_calibration("calibration.yaml")
    return {**camera_values(known.camera), **pick(known, "joint_offsets", "servo_ranges")}


def arm_file():
    arm = load_arm("example_arm.yaml")
    kinematics = Kinematics(arm)
    return {
        **pick(arm, "joints", "home", "ready", "max_speed", "max_acceleration"),
        **pick(kinematics, "lower", "upper"),
        "gripper": pick(arm.gripper, "open", "closed", "empty_below", "max_width"),
        "tool": pick(kinematics.tool_pose(arm.ready), "rotation", "translation"),
    }


def training_set():
    stored = Dataset(Path("set"))

    def frame(index):
        labels = stored.labels(index)
        return {
            "brightness": plain(stored.image(index).mean() / 255),
            "camera": camera_values(labels.camera),
            "depth": sample(labels.depth.values),
            **pick(labels.objects, "kind", "colour", "centre", "extent", "visible"),
        }

    exchanges = [asdict(stored.exchange(index)) for index in range(stored.exchange_count)]
    return {
        "frames": [frame(index) for index in range(stored.manifest.frames)],
        "topics": plain(stored.manifest.topics),
        "first questions": [plain(exchange["threads"][0]) for exchange in exchanges],
    }


def frame_weights():
    return plain(read_weights([Path("frame-weights.json")], [Dataset(Path("set"))]))


def module_fit(scene):
    """Returns the grasp presets in the order that the stored fit gives for the instruction."""
    (router,) = Plugins(["skill"], router=["cclrec:fit=fit.safetensors"]).all("skill")
    goal = Goal(scene.best(scene.intent.object), scene.best(scene.intent.destination))
    return [preset.name for preset in router.rank(goal, scene)]


def policy_steps(scene):
    """Yields the stored policy's activity and joint target at each step, as an arm follows it."""

    class Eyes:
        def look(self, instruction, since):
            return replace(scene, stamp=since)

    pilot = Pilot.load("policy")
    pilot.pair_with(scene.model)
    policy, joints = pilot.start(Kinematics(SO101), Eyes(), INSTRUCTION), np.array(SO101.ready)
    for step in range(600):
        joints = policy.step(JointState(joints, step * CONTROL_PERIOD))
        if isinstance(joints, Outcome):
            return
        yield policy.activity, joints


STORED = (checkpoint, camera_calibration, arm_calibration, arm_file, training_set, frame_weights)
