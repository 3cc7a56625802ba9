"""The kernels of the network of delays. A vector's 16 lanes hold 16 trials.

A dendrite that integrates delayed spikes equals a weighted sum of the delayed running counts of those spikes. So
each input is summed once, and a step costs the same however many spikes it has. Spikes and weights are whole numbers,
which float32 adds exactly.

`tracks` (2 * channels, 1 + steps + 1, 16) has each channel's running count, and then each channel's spikes. Its first
row stands for all time before the trials, and its last for all time after.
"""

import numpy as np

from snnbench.compiled import inner, kernel
from snnbench.compiled.lanes import Vector, add_product, aligned, choose, greater, lesser, load, spread, store
from snnbench.space import Array

WIDTH = 16
TAPS = 7
NEURONS = 4  # on a dendrite: above its threshold, below its other one, highest in its column, lowest
_TINY = np.float32(1e-30)


@inner
def _row(tracks: Array, track: int, step: int) -> int:
    return track * tracks.shape[1] + min(max(step + 1, 0), tracks.shape[1] - 1)


@inner
def _delayed(tracks: Array, track: int, step: int, delay: int) -> tuple[Vector, ...]:
    return (
        load(tracks, _row(tracks, track, step)),
        load(tracks, _row(tracks, track, step - delay)),
        load(tracks, _row(tracks, track, step - 2 * delay)),
        load(tracks, _row(tracks, track, step - 3 * delay)),
        load(tracks, _row(tracks, track, step - 4 * delay)),
        load(tracks, _row(tracks, track, step - 5 * delay)),
        load(tracks, _row(tracks, track, step - 6 * delay)),
    )


@inner
def _integrate(tracks: Array, heard: Array, delay: int, weights: Array, step: int, potentials: Array) -> None:
    """One column's potentials at one step."""
    for source in range(len(heard)):
        taps = _delayed(tracks, heard[source], step, delay)
        for dendrite in range(len(potentials)):
            total = load(potentials, dendrite) if source else spread(np.float32(0))
            for tap in range(TAPS):
                total = add_product(total, spread(weights[dendrite, source, tap]), taps[tap])
            store(potentials, dendrite, total)


@inner
def _count(counts: Array, neuron: int, fires: Vector, is_awake: Vector) -> None:
    count = load(counts, neuron)
    store(counts, neuron, choose(fires, count + is_awake, count))


@inner
def _fire(potentials: Array, thresholds: Array, is_awake: Vector, counts: Array) -> None:
    highest, lowest = spread(_TINY), spread(-_TINY)  # so that a column at rest has no winner
    for dendrite in range(len(potentials)):
        potential = load(potentials, dendrite)
        highest, lowest = greater(highest, potential), lesser(lowest, potential)
    for dendrite in range(len(potentials)):
        potential, first = load(potentials, dendrite), NEURONS * dendrite
        _count(counts, first, spread(thresholds[dendrite, 0]) < potential, is_awake)
        _count(counts, first + 1, potential < spread(thresholds[dendrite, 1]), is_awake)
        _count(counts, first + 2, highest <= potential, is_awake)
        _count(counts, first + 3, potential <= lowest, is_awake)


@kernel
def count_spikes(
    tracks: Array, heard: Array, delays: Array, weights: Array, thresholds: Array, opens: Array, closes: Array
) -> Array:
    """Each neuron's spikes, (columns, neurons, 16). A column fires from step `opens` until `closes`, (columns, 16)."""
    columns, dendrites = weights.shape[:2]
    counts = aligned(columns * dendrites * NEURONS, np.float32).reshape(columns, dendrites * NEURONS, WIDTH)
    potentials = aligned(dendrites, np.float32)
    for column in range(columns):
        own = heard[column], weights[column], thresholds[column], counts[column]
        for step in range(int(opens[column].min()), int(closes[column].max())):
            now = spread(np.float32(step))
            _integrate(tracks, own[0], delays[column], own[1], step, potentials)
            _fire(potentials, own[2], (load(opens, column) <= now) * (now < load(closes, column)), own[3])
    return counts


@kernel
def sample_thresholds(
    tracks: Array,
    heard: Array,
    delays: Array,
    weights: Array,
    opens: Array,
    closes: Array,
    lanes: Array,
    samples: Array,
    moments: Array,
    thresholds: Array,
) -> None:
    """Set each threshold whose trial is one of these `lanes`, to the extreme of its dendrite's potential at `samples`
    steps. `moments` places those steps, from 0 to 1."""
    flat = tracks.reshape(-1, WIDTH)
    for (column, dendrite, side), lane in np.ndenumerate(lanes):
        if 0 <= lane < WIDTH:
            sign, extreme = 1 - 2 * side, -np.inf
            for moment in moments[column, dendrite, side, : samples[column, dendrite, side]]:
                step = int(opens[column, lane] + moment * (closes[column, lane] - opens[column, lane]))
                potential = np.float32(0)
                for source in range(heard.shape[1]):
                    for tap in range(TAPS):
                        row = _row(tracks, heard[column, source], step - tap * delays[column])
                        potential += weights[column, dendrite, source, tap] * flat[row, lane]
                extreme = max(extreme, sign * potential)
            thresholds[column, dendrite, side] = sign * extreme
