"""A calibrated 3D region round each object."""
