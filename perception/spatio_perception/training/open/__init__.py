"""Training the model that finds any object."""
