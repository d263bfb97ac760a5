"""The modules and names of release 0.2 that have since moved. Importing the package adds them."""

import sys

from spatio_policies.executor import goals
from spatio_policies.grasping import presets
from spatio_policies.motion import path_problem as course

for _name, _module in {"goals": goals, "presets": presets, "course": course}.items():
    sys.modules[f"spatio_policies.{_name}"] = _module
    setattr(sys.modules["spatio_policies"], _name, _module)
