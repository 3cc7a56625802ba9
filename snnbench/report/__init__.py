"""Renders records as tables and plots. It computes no results: `summaries/` and `stats/` do."""
