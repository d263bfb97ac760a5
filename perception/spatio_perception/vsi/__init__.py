"""VSI-Bench, and any set of questions in its layout."""
