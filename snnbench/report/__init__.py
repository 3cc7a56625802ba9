"""Renders records as tables and plots. It computes no results."""
