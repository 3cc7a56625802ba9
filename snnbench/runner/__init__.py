"""Seeds, workers, resume and result files. It knows nothing of spikes."""
