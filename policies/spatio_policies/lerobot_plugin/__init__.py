"""``--policy.type=spatio`` for LeRobot, which finds these modules and classes by their names."""
