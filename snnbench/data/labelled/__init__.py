"""Labelled data sets, of rows or of trials, and their splits."""
