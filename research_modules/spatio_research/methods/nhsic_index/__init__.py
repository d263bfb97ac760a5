"""One difficulty index over several kinds of failure."""
