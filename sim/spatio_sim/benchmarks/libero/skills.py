"""Spatio's skills on LIBERO. They get the sentence, both cameras and the arm's own state."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from spatio_perception import Perceiver
from spatio_policies.executor.executor import SkillsPolicy
from spatio_policies.interfaces import CameraRig, Outcome
from spatio_policies.runtime.loop import run_policy
from spatio_robot import Guard, Mount
from spatio_robot.model.kinematics import TOOL_SITE

from spatio_sim.benchmarks.libero.arm import LiberoArm, panda_of
from spatio_sim.benchmarks.libero.causes import cause_of_failure
from spatio_sim.benchmarks.libero.env import CAMERAS, EpisodeOver, LiberoEnv
from spatio_sim.scene_sources import CameraSource, Picture

_SIZES = (1024, 768)  # pixels along a side of each camera's picture


def play_skills(env: LiberoEnv, perceiver: Perceiver, sensor: str) -> dict[str, str]:
    """Play an episode that has been reset. Return its ``outcome``, ``reason`` and ``cause``."""
    plan = perceiver.parse(env.sentence)
    if not plan.steps:  # The skills would look first, and then say the same.
        return {"outcome": "not_understood", "reason": plan.reason, "cause": "missing skill"}
    kinematics = panda_of(env)

    def picture(number: int) -> Picture:
        rgb, depth = env.render(CAMERAS[number], _SIZES[number])
        return (rgb, depth) if sensor == "rgbd" else rgb

    front, wrist = (env.camera(*pair) for pair in zip(CAMERAS, _SIZES, strict=True))
    mount = Mount(TOOL_SITE, kinematics.tool_pose(env.joints).inverse() @ wrist.pose)
    fixed = CameraSource(perceiver.stream(), partial(picture, 0), front)
    carried = CameraSource(
        perceiver.stream(),
        partial(picture, 1),
        replace(wrist, base_from_camera=None, mount=mount),
        place=lambda camera: kinematics.placed(camera, env.joints),
    )
    policy = SkillsPolicy(kinematics, CameraRig([fixed], [carried]), env.sentence)
    try:
        outcome = run_policy(policy, LiberoArm(env, kinematics), Guard(kinematics, env.joints))
    except EpisodeOver:
        # LIBERO ends an episode at the first step that passes its check.
        code = "unverified" if env.success else "timeout"
        outcome = Outcome(code, f"The episode ended while it was {policy.activity}.")
    cause = "" if env.success else cause_of_failure(env, policy, outcome)
    return {"outcome": str(outcome.code), "reason": outcome.reason, "cause": cause}
