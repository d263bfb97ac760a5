"""MuJoCo worlds, Gymnasium environments, training data and benchmarks.

Importing this package registers the environments.
"""

from spatio_sim.envs import TableEnv, register_environments

register_environments()

__all__ = ["TableEnv"]
