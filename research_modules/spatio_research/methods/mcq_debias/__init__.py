"""Multiple choice without letters."""
