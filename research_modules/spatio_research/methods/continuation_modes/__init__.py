"""The modes of an answer, and their entropy."""
