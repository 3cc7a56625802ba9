"""From a recording to spikes: the goal, the fit, the spike file and the stream."""
