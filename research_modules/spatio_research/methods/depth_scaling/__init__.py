"""Layer angles, and which layers to skip."""
