"""Summaries and significance tests of methods."""
