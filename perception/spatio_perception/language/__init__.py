"""The sentences that the reader learns from."""
