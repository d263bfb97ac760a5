"""Grasps and placements, from the geometry of objects."""
