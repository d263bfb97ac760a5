"""An arm's description, kinematics and trajectories."""
