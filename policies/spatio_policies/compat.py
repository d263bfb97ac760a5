"""The names and modules of release 0.2 that have since changed. Importing the package adds them."""

import sys

from spatio_policies import slots
from spatio_policies.grasping import presets
from spatio_policies.grounding import goals
from spatio_policies.interfaces import SceneSource, WatchingSceneSource
from spatio_policies.motion import path_problem
from spatio_policies.runtime.factory import PolicyFactory

Eyes, WatchingEyes, Pilot = SceneSource, WatchingSceneSource, PolicyFactory
vars(slots).update(Advisers=slots.PolicyPlugins, Course=path_problem.PathProblem)
vars(path_problem).update(Course=path_problem.PathProblem)

for _name, _module in {"goals": goals, "presets": presets, "course": path_problem}.items():
    sys.modules[f"spatio_policies.{_name}"] = _module
    setattr(sys.modules["spatio_policies"], _name, _module)
