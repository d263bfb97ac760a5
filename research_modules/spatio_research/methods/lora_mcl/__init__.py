"""Several distinct routes, or answers, from low-rank hypotheses."""
