"""Pictures and videos of a simulated world."""
