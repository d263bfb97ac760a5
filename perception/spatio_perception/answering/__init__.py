"""Answering questions about pictures and videos, with any of several kinds of model."""
