"""Arms and cameras that Spatio drives itself."""
