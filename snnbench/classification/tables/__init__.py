"""Classifiers of tables: an ANN, and its conversions to spikes."""
