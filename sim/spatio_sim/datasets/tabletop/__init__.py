"""Fly-around videos of tables with questions in VSI-Bench's layout. They are not VSI-Bench."""
