"""Policies, and the loop that runs them on an arm."""

from spatio_policies import compat as compat
from spatio_policies.executor.executor import SkillsPolicy
from spatio_policies.executor.interfaces import Eyes, Outcome, Policy, WatchingEyes
from spatio_policies.runtime.factory import Pilot
from spatio_policies.runtime.loop import run_policy

__all__ = ["Eyes", "Outcome", "Pilot", "Policy", "SkillsPolicy", "WatchingEyes", "run_policy"]
