"""What an episode asks for, and whether it was done."""
