"""Finding the camera's lens and pose, the joint offsets and the table's height."""
