"""The small trained networks that read the frozen states."""
