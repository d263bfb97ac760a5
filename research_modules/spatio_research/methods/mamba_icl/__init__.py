"""The next grasp's chance, from recent attempts."""
