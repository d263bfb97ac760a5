"""Five Meta-World tasks: their demonstrations and their benchmark."""
