"""A certified rule for retrying a grasp."""
