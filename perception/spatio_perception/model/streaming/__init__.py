"""Encoding only what has changed between one camera's pictures."""
