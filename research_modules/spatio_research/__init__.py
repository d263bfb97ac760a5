"""Eighteen research methods: the algorithms on plain arrays, their plug-ins and their evaluations."""
