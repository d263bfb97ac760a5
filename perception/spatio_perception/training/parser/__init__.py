"""Training the tagger of the instruction parser."""
