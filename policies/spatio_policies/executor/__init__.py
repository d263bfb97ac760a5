"""Carrying out an instruction: choosing a skill, watching, and trying again."""
