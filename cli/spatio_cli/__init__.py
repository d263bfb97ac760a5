"""The ``spatio`` command. It parses and prints; heavy imports wait until a command needs them."""

from spatio_cli.app import main

__all__ = ["main"]
