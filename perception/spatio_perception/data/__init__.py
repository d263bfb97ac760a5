"""Training sets: their format, and making one from footage."""
