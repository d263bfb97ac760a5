"""The guard that every command passes, and safe ways to stop and park."""
