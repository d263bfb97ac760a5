"""Each method, made to fit its slot in the product."""
