"""Summaries and significance tests of methods."""

ALPHA = 0.05  # the level of significance
SIGNED_RANK = "signed-rank tests"
