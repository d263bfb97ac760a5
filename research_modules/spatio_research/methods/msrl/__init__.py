"""Clusters of unlabelled frames, for balanced sampling."""
