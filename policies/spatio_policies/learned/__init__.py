"""The learned policy: an action-chunk head on SpatioLM's features."""
