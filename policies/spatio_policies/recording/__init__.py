"""Demonstrations, written as LeRobot data sets."""
