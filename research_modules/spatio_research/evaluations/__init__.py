"""Fitting each method, and measuring it beside its baselines."""
