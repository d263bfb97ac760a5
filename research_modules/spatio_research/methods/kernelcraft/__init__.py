"""The fastest verified kernels for the hot operations."""
