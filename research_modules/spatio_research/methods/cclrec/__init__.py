"""Rank the grasp presets for a task."""
