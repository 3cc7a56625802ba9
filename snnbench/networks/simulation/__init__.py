"""Runs networks as spikes."""
