"""Learn from its own answers, without labels."""
