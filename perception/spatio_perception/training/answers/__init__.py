"""Training the answer module."""
