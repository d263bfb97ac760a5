"""Running a policy on an arm."""
