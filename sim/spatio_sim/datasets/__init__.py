"""Procedural tables of everyday shapes, rendered and labelled to train on."""
