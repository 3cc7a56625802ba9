"""Readers and writers of what users bring and keep."""
