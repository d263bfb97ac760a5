"""Keep the local answer, or pay for another."""
