"""The collision world, and motions that are planned in it."""
