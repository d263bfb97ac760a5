"""Objects to places, at the least travel."""
