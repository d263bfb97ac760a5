"""The closed-vocabulary heads, as in the ``tabletop-0.2`` weights and checkpoints trained like them."""
