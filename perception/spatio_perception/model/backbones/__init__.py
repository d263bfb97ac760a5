"""The frozen pretrained networks."""
