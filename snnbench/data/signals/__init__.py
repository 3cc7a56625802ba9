"""Recordings: their channels and events."""
