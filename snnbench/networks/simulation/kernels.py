"""The time-stepped, event-driven simulation of one layer. Equation numbers are those of the ABFO-DSNN paper.

Spikes are bits, (rows, steps, words). Only set bits cost work: each adds its neuron's weights to the next layer's
currents. A layer runs all its steps before the next begins, so its weights stay in the cache.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from snnbench.compiled import inner, kernel
from snnbench.compiled.lanes import Vector, add_product, aligned, bits, choose, count_set, flags_of, load, spread, store
from snnbench.networks.neurons import Neuron
from snnbench.networks.simulation.wiring import Wiring
from snnbench.space import Array

_f32 = np.float32
Vectors = tuple[Vector, Vector, Vector, Vector]


@inner
def _list_spikes(words: Array, events: Array) -> int:
    """The set bits' numbers. `events` needs 8 spare places.

    The CPU cannot guess how many a word has, so they are taken eight at a time, and the surplus is overwritten.
    """
    count = 0
    for index in range(len(words)):
        word, end = words[index], count + count_set(words[index])
        while count < end:
            for offset in range(8):
                events[np.uint64(count + offset)] = 64 * index + np.int64(trailing_zeros(word))
                word &= word - np.uint64(1)
            count += 8
        count = end
    return count


@inner
def _scatter(wiring: Wiring, events: Array, amounts: Array, count: int, currents: Array) -> None:
    """Events at one position reach the same targets, so three at a time share each load and store of a current."""
    weights, first_weight, links, link_span = wiring.weights, wiring.first_weight, wiring.links, wiring.link_span
    position, event = wiring.position, 0
    while event < count:
        start, stop = link_span[events[event], 0], link_span[events[event], 1]
        a, row_a = spread(amounts[event]), first_weight[events[event]]
        if event + 2 < count and position[events[event]] == position[events[event + 1]] == position[events[event + 2]]:
            b, row_b = spread(amounts[event + 1]), first_weight[events[event + 1]]
            c, row_c = spread(amounts[event + 2]), first_weight[events[event + 2]]
            for link in range(start, stop):
                target, tap = links[link, 0], links[link, 1]
                total = add_product(
                    add_product(load(currents, target), a, load(weights, row_a + tap)), b, load(weights, row_b + tap)
                )
                store(currents, target, add_product(total, c, load(weights, row_c + tap)))
            event += 3
        else:
            for link in range(start, stop):
                target, tap = links[link, 0], links[link, 1]
                store(currents, target, add_product(load(currents, target), a, load(weights, row_a + tap)))
            event += 1


@inner
def _deliver(wiring: Wiring, events: Array, amounts: Array, count: int, base: Array, currents: Array) -> None:
    """currents = base + each event's amount times its neuron's weights."""
    weights, first_weight = wiring.weights, wiring.first_weight
    if not wiring.dense:
        for v in range(len(currents)):
            store(currents, v, load(base, v))
        _scatter(wiring, events, amounts, count, currents)
        return
    # Eight vectors of currents, or the last four, stay in registers while all events pass.
    for v in range(0, len(currents), 8):
        is_wide = v + 4 < len(currents)
        low, high = _four(base, v), _four(base, v + 4 * is_wide)
        for event in range(count):
            amount, row = spread(amounts[event]), first_weight[events[event]] + v
            low = _plus(low, amount, _four(weights, row))
            if is_wide:
                high = _plus(high, amount, _four(weights, row + 4))
        for offset in range(4):
            store(currents, v + 4 * is_wide + offset, high[offset])
            store(currents, v + offset, low[offset])


@inner
def _four(array: Array, row: int) -> Vectors:
    return load(array, row), load(array, row + 1), load(array, row + 2), load(array, row + 3)


@inner
def _plus(sums: Vectors, amount: Vector, terms: Vectors) -> Vectors:
    return (
        add_product(sums[0], amount, terms[0]),
        add_product(sums[1], amount, terms[1]),
        add_product(sums[2], amount, terms[2]),
        add_product(sums[3], amount, terms[3]),
    )


@kernel
def drive(wiring: Wiring, values: Array, slots: Array) -> Array:
    """The currents (rows, vectors, 16) that values (rows, a multiple of 16) cause at source neurons `slots`."""
    rows, sources, vectors = len(values), values.shape[1], len(wiring.bias)
    currents = aligned(rows * vectors, np.float32).reshape(rows, vectors, 16)
    events, amounts = np.empty(sources + 8, np.uint32), np.empty(sources, np.float32)
    active = np.zeros((sources + 63) // 64 * 4, np.uint16)
    words = active.view(np.uint64)
    for row in range(rows):
        own = values[row]
        for v in range(sources // 16):
            active[v] = bits(load(own, v))
        count = _list_spikes(words, events)
        for event in range(count):
            amounts[event], events[event] = own[events[event]], slots[events[event]]
        _deliver(wiring, events, amounts, count, wiring.bias, currents[row])
    return currents


@kernel
def count_spikes(spikes: Array) -> Array:
    """Each neuron's spikes in each row, (rows, neurons), from bits (rows, steps, vectors) of uint16."""
    rows, steps, vectors = spikes.shape
    counts = np.empty((rows, 16 * vectors), np.float32)
    for row in range(rows):
        for v in range(vectors):
            total = spread(_f32(0))
            for step in range(steps):
                total += flags_of(spikes[row, step, v])
            store(counts, row * vectors + v, total)
    return counts


@inner
def _rest(neuron: Neuron, state: Array) -> None:
    """`state` is (4, vectors, 16): the potentials, the thresholds' rises, and srm's two decays."""
    for part in range(4):
        value = spread(_f32(0 if part else neuron.start * neuron.threshold))
        for v in range(state.shape[1]):
            store(state[part], v, value)


@inner
def _integrate_and_fire(neuron: Neuron, currents: Array, state: Array, spikes: Array) -> None:
    zero, leak, threshold = spread(_f32(0)), spread(_f32(neuron.leak)), spread(_f32(neuron.threshold))
    potentials, rises = state[0], state[1]
    for v in range(len(currents)):
        charged = add_product(load(currents, v), leak, load(potentials, v))  # Eq. 1
        level = threshold + load(rises, v) if neuron.adaptation else threshold
        fired = level <= charged  # Eq. 2 and 4
        store(potentials, v, choose(fired, zero if neuron.hard_reset else charged - level, charged))  # Eq. 3
        if neuron.adaptation:
            store(rises, v, _risen(neuron, load(rises, v), fired))
        spikes[v] = bits(fired)


@inner
def _risen(neuron: Neuron, rise: Vector, fired: Vector) -> Vector:
    return rise * spread(_f32(neuron.adaptation_decay)) + fired * spread(_f32(neuron.adaptation * neuron.threshold))


@inner
def _spike_response(neuron: Neuron, currents: Array, state: Array, spikes: Array) -> None:
    """Two decays in a row make Eq. 9's alpha kernel. A step's input has acted for one step when the step ends."""
    one, leak, threshold = spread(_f32(1)), spread(_f32(neuron.leak)), spread(_f32(neuron.threshold))
    keep = spread(_f32(math.exp(-1 / neuron.tau)))
    peak = spread(_f32(math.exp(1 - 1 / neuron.tau) / neuron.tau))
    refractory, rises, fast, slow = state[0], state[1], state[2], state[3]
    for v in range(len(currents)):
        store(fast, v, keep * load(fast, v) + load(currents, v))
        store(slow, v, keep * load(slow, v) + load(fast, v))
        eta, level = leak * load(refractory, v), threshold + load(rises, v)
        fired = level <= eta + peak * load(slow, v)  # Eq. 5 and 8
        store(refractory, v, (eta * (one - fired) if neuron.hard_reset else eta) - fired * level)
        store(rises, v, _risen(neuron, load(rises, v), fired))
        spikes[v] = bits(fired)


@kernel
def run_layer(wiring: Wiring, neuron: Neuron, base: Array, incoming: Array, gains: Array) -> Array:
    """A layer's spikes.

    Each step's current is `base` (rows or 1, vectors, 16), plus gains[step] times the weights of that step's
    `incoming` spikes. With no words of spikes, the current is `base` alone.
    """
    rows, steps, words = incoming.shape
    vectors = len(wiring.bias)
    spikes = np.empty((rows, steps, vectors), np.uint16)
    room = aligned(6 * vectors, np.float32).reshape(6, vectors, 16)
    events, amounts = np.empty(64 * words + 8, np.uint32), np.zeros(64 * words, np.float32)
    _run_rows(wiring, neuron, base, incoming, gains, events, amounts, room, spikes)
    return spikes.view(np.uint64)


@inner
def _run_rows(
    wiring: Wiring,
    neuron: Neuron,
    base: Array,
    incoming: Array,
    gains: Array,
    events: Array,
    amounts: Array,
    room: Array,
    spikes: Array,
) -> None:
    rows, steps, words = incoming.shape
    state, summed, silence = room[:4], room[4], room[5]
    for row in range(rows):
        _rest(neuron, state)
        constant = base[min(row, len(base) - 1)]
        for step in range(steps):
            sent = step - neuron.delay
            currents = constant if sent >= 0 else silence
            if words and sent >= 0:
                if amounts[0] != _f32(gains[sent]):
                    for v in range(4 * words):
                        store(amounts, v, spread(_f32(gains[sent])))
                _deliver(wiring, events, amounts, _list_spikes(incoming[row, sent], events), constant, summed)
                currents = summed
            if neuron.tau:
                _spike_response(neuron, currents, state, spikes[row, step])
            else:
                _integrate_and_fire(neuron, currents, state, spikes[row, step])


@kernel
def run_recurrent(wiring: Wiring, neuron: Neuron, incoming: Array, lengths: Array, segments: int) -> tuple[Array, int]:
    """A layer that also hears its own last spikes. `incoming` (steps, words) holds the trials end to end.

    Gives each neuron's spike count in each of a trial's equal segments, and the synaptic operations.
    """
    vectors, words = len(wiring.bias), incoming.shape[1]
    counts = np.zeros((len(lengths), segments, 16 * vectors), np.int32)
    state, currents = aligned(4 * vectors, np.float32).reshape(4, vectors, 16), aligned(vectors, np.float32)
    heard = np.zeros(words + vectors // 4, np.uint64)
    events, amounts = np.empty(64 * len(heard) + 8, np.uint32), np.ones(64 * len(heard), np.float32)
    own, now, operations = heard[words:], 0, 0
    for trial, length in enumerate(lengths):
        _rest(neuron, state)
        own[:] = 0
        for step in range(length):
            for word in range(words):
                heard[word] = incoming[now, word]
            now += 1
            count = _list_spikes(heard, events)
            _deliver(wiring, events, amounts, count, wiring.bias, currents)
            for event in range(count):
                operations += wiring.fan_out[events[event]]
            _integrate_and_fire(neuron, currents, state, own.view(np.uint16))
            for e in range(_list_spikes(own, events)):
                counts[trial, step * segments // length, events[e]] += 1
    return counts, operations
