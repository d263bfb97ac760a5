"""The simulated table, and the things on it."""
