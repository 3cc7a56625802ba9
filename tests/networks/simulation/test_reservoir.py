import numpy as np

from snnbench.networks.neurons import Neuron
from snnbench.networks.simulation.batch import Batch
from snnbench.networks.simulation.reservoir import Reservoir
from tests.networks.naive import dyadic


def test_the_reservoir_matches_a_naive_simulation():
    rng = np.random.default_rng(0)
    recurrent = dyadic(rng, 70, 70) * (rng.random((70, 70)) < 0.2)
    reservoir = Reservoir(dyadic(rng, 70, 6), recurrent, dyadic(rng, 70) / 2, Neuron(leak=0.5), 2)
    trains, rates, operations = [rng.integers(-1, 2, (length, 3)) for length in (12, 8)], [], 0
    for train in trains:
        potential, spikes = np.zeros(70), [np.zeros(70)]
        for heard in np.hstack([train > 0, train < 0]):
            operations += (reservoir.inputs[:, heard] != 0).sum() + (recurrent[:, spikes[-1] > 0] != 0).sum()
            potential = 0.5 * potential + reservoir.bias + reservoir.inputs @ heard + recurrent @ spikes[-1]
            spikes.append(1.0 * (potential >= 1))
            potential -= spikes[-1]
        rates.append(np.reshape(spikes[1:], (2, -1, 70)).mean(axis=1).ravel())
    assert 0.05 < np.mean(rates) < 0.5
    counts = reservoir.run(Batch.of(trains))
    np.testing.assert_allclose(counts.rates, rates)
    assert counts.input_synops + counts.lateral_synops == operations
