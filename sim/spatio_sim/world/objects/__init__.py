"""Objects made of meshes: the built-in everyday ones, and those in a user's library."""
