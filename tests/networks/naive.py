"""Slow, plain simulation: every neuron at every step, and the spike response model as its sums of kernels."""

import numpy as np

from snnbench.networks.network import AveragePool, Convolution, Dense, Network


def dyadic(rng, *shape):
    """Multiples of 1/16, whose sums are exact in any order, so that spikes can be compared exactly."""
    return (rng.integers(-7, 9, shape) / 16).astype(np.float32)


def random_network(rng, shape, *plan):
    """`plan` holds widths, (channels, kernel, stride, padding) for convolutions, and pools."""
    layers, now = [], shape
    for item in plan:
        if isinstance(item, int):
            item = Dense(dyadic(rng, item, int(np.prod(now))), dyadic(rng, item))
        elif not isinstance(item, AveragePool):
            item = Convolution(dyadic(rng, item[0], now[0], *item[1]), dyadic(rng, item[0]), *item[2:])
        layers.append(item)
        now = item.shape_after(now)
    return Network(shape, tuple(layers))


def neuron_spikes(currents, neuron):
    """Spikes (steps, ...) for currents (steps, ...)."""
    potential = np.full(currents.shape[1:], neuron.start * neuron.threshold)
    rise, spikes = np.zeros_like(potential), []
    for t in range(len(currents)):
        potential = neuron.leak * potential
        if neuron.tau:  # `potential` is the refractory term here
            ages = (t + 1 - np.arange(len(currents)) - neuron.delay).clip(min=0)
            charged = potential + np.tensordot(ages / neuron.tau * np.exp(1 - ages / neuron.tau), currents, 1)
        else:
            charged = potential = potential + currents[t]
        fired = charged >= neuron.threshold + rise
        if neuron.hard_reset:
            potential = np.where(fired, -(neuron.threshold + rise) if neuron.tau else 0, potential)
        else:
            potential = potential - fired * (neuron.threshold + rise)
        rise = rise * neuron.adaptation_decay + fired * neuron.adaptation * neuron.threshold
        spikes.append(fired)
    return np.array(spikes)


def simulate(network, inputs, layers):
    """For inputs (steps, rows, values): each hidden layer's spikes (rows, steps, neurons), and the logits."""
    steps, rows = inputs.shape[:2]
    x, rasters = inputs.reshape(steps * rows, *network.shape), []
    for stage, layer in zip(network.stages(), [*layers, None], strict=True):
        for part in (*stage.pools, stage.layer):
            x = part(x)
        if layer:
            spikes = neuron_spikes(x.reshape(steps, rows, -1), layer.neuron)
            rasters.append(spikes.swapaxes(0, 1))
            x = layer.gain * spikes.reshape(x.shape)
    return rasters, x.reshape(steps, rows, -1).mean(axis=0)
