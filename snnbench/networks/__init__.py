"""Networks as plain data: training, conversion to spikes, and simulation."""
