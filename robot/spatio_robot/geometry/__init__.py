"""Rigid transforms and calibrated cameras."""
