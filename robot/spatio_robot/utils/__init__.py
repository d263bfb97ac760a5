"""Files, plug-ins, progress and other plumbing that every package shares."""
