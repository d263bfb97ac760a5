"""What the robot knows about its table, and how that is tracked and sent."""
