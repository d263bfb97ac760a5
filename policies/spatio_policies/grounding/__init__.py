"""From scenes to the objects to act on, what is round them, and whether a move worked."""
