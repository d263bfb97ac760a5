"""Uncertainty estimators."""
