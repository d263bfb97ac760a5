"""A calibrated set of identities for each object."""
