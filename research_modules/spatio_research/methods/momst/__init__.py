"""A route refined for clearance, length and goal error."""
