"""A module for each kind of experiment: its config, its list of runs, and one run."""
