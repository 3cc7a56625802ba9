"""One pipeline for tables and time series: folds, methods, their evaluation, and saved models."""
