"""Reading people's pictures, and writing and drawing results."""
