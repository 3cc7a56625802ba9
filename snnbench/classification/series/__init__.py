"""Classifiers of time series: an encoder, a spiking network and a read-out."""
