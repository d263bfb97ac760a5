"""Policies, and the loop that runs them on an arm."""

from spatio_policies.loop import run_policy
from spatio_policies.pilot import Pilot
from spatio_policies.policy import Eyes, Outcome, Policy, WatchingEyes
from spatio_policies.skills import SkillsPolicy

__all__ = ["Eyes", "Outcome", "Pilot", "Policy", "SkillsPolicy", "WatchingEyes", "run_policy"]
