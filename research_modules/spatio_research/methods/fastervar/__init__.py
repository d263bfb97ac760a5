"""Cheaper fine stages in the depth head."""
