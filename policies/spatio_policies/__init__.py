"""Policies, and the loop that runs them on an arm."""

from spatio_policies.compat import Eyes, Pilot, WatchingEyes
from spatio_policies.executor.executor import SkillsPolicy
from spatio_policies.interfaces import (
    CameraRig,
    Outcome,
    OutcomeCode,
    Policy,
    SceneSource,
    WatchingSceneSource,
)
from spatio_policies.runtime.factory import PolicyFactory
from spatio_policies.runtime.loop import run_policy

__all__ = [
    "CameraRig",
    "Eyes",
    "Outcome",
    "OutcomeCode",
    "Pilot",
    "Policy",
    "PolicyFactory",
    "SceneSource",
    "SkillsPolicy",
    "WatchingEyes",
    "WatchingSceneSource",
    "run_policy",
]
