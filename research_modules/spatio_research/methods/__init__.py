"""One folder for each method, with its algorithm, its plug-in and its evaluation."""
