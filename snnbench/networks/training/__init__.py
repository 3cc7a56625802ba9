"""Trains ordinary networks and linear read-outs."""
