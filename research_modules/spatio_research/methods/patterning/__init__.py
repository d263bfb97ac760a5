"""Training weights that remove a shortcut."""
