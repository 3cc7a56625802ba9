"""The methods for tables that need no search. A new one is a file and a name here."""

from snnbench.classification.method import methods_in

METHODS = methods_in(__name__, ("majority", "ann", "dsnn", "dsnn_percentile", "dsnn_calibrated", "cnn", "rnn", "lstm"))
