"""Benchmarks, and their records and reports."""
