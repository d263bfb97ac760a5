"""Carrying out an instruction: choosing objects, acting, and checking the result."""
