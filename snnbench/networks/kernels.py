"""The time-stepped, event-driven simulation of one layer. Equation numbers are those of the ABFO-DSNN paper.

Spikes are bits, (rows, steps, words). Only set bits cost work: each adds its neuron's weights to the next layer's
currents. A layer runs all its steps before the next begins, so its weights stay in the cache.
"""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from snnbench.compiled import kernel
from snnbench.compiled.lanes import add_product, aligned, bits, load, spread, store
from snnbench.space import Array

_f32 = np.float32


@kernel
def _list_spikes(words: Array, events: Array) -> int:
    count = 0
    for index in range(len(words)):
        word = words[index]
        while word:
            events[count] = 64 * index + np.int64(trailing_zeros(word))
            count += 1
            word &= word - np.uint64(1)
    return count


@kernel
def _deliver(wiring: Any, events: Array, amounts: Array, count: int, base: Array, currents: Array) -> int:
    """currents = base + each event's amount times its neuron's weights. Gives the synaptic operations."""
    weights, first_weight, links, link_span = wiring.weights, wiring.first_weight, wiring.links, wiring.link_span
    if wiring.dense:  # four vectors of currents stay in registers while all events pass
        for v in range(0, len(currents), 4):
            a, b, c, d = load(base, v), load(base, v + 1), load(base, v + 2), load(base, v + 3)
            for e in range(count):
                amount, row = spread(amounts[e]), first_weight[events[e]] + v
                a, b = add_product(a, amount, load(weights, row)), add_product(b, amount, load(weights, row + 1))
                c, d = add_product(c, amount, load(weights, row + 2)), add_product(d, amount, load(weights, row + 3))
            store(currents, v, a)
            store(currents, v + 1, b)
            store(currents, v + 2, c)
            store(currents, v + 3, d)
    else:
        for v in range(len(currents)):
            store(currents, v, load(base, v))
        for e in range(count):
            neuron = events[e]
            amount, first = spread(amounts[e]), first_weight[neuron]
            for link in range(link_span[neuron, 0], link_span[neuron, 1]):
                target = links[link, 0]
                store(
                    currents, target, add_product(load(currents, target), amount, load(weights, first + links[link, 1]))
                )
    operations = 0
    for e in range(count):
        operations += wiring.fan_out[events[e]]
    return operations


@kernel
def drive(wiring: Any, values: Array, slots: Array) -> Array:
    """The currents (rows, vectors, 16) that values (rows, inputs) cause. Zeros cost nothing."""
    vectors = len(wiring.bias)
    currents = aligned(len(values) * vectors, np.float32).reshape(len(values), vectors, 16)
    events, amounts = np.empty(len(slots) + 1, np.uint32), np.empty(len(slots) + 1, np.float32)
    for row in range(len(values)):
        count = 0
        for i in range(len(slots)):
            events[count], amounts[count] = slots[i], values[row, i]
            count += values[row, i] != 0
        _deliver(wiring, events, amounts, count, wiring.bias, currents[row])
    return currents


@kernel
def _rest(neuron: Any, state: Array) -> None:
    """`state` is (4, vectors, 16): the potentials, the thresholds' rises, and srm's two decays."""
    for part in range(4):
        value = spread(_f32(0 if part else neuron.start * neuron.threshold))
        for v in range(state.shape[1]):
            store(state[part], v, value)


@kernel
def _integrate_and_fire(neuron: Any, currents: Array, state: Array, spikes: Array) -> None:
    one, leak, threshold = spread(_f32(1)), spread(_f32(neuron.leak)), spread(_f32(neuron.threshold))
    potentials, rises = state[0], state[1]
    for v in range(len(currents)):
        charged = leak * load(potentials, v) + (load(currents, v) + spread(_f32(neuron.drive)))  # Eq. 1
        level = threshold + load(rises, v) if neuron.adaptation else threshold
        fired = level <= charged  # Eq. 2 and 4
        store(potentials, v, charged * (one - fired) if neuron.hard_reset else charged - fired * level)  # Eq. 3
        if neuron.adaptation:
            store(rises, v, _risen(neuron, load(rises, v), fired))
        spikes[v] = bits(fired)


@kernel
def _risen(neuron: Any, rise: Any, fired: Any) -> Any:
    return rise * spread(_f32(neuron.adaptation_decay)) + fired * spread(_f32(neuron.adaptation * neuron.threshold))


@kernel
def _spike_response(neuron: Any, currents: Array, state: Array, spikes: Array) -> None:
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
def run_layer(wiring: Any, neuron: Any, base: Array, incoming: Array, gains: Array) -> tuple[Array, int]:
    """A layer's spikes, and the synaptic operations spent on its input.

    Each step's current is `base` (rows or 1, vectors, 16), plus gains[step] times the weights of that step's
    `incoming` spikes. With no words of spikes, the current is `base` alone.
    """
    rows, steps, words = incoming.shape
    vectors = len(wiring.bias)
    spikes = np.zeros((rows, steps, vectors), np.uint16)
    state = aligned(4 * vectors, np.float32).reshape(4, vectors, 16)
    summed, silence = aligned(vectors, np.float32), aligned(vectors, np.float32)
    events, amounts = np.empty(64 * words, np.uint32), np.empty(64 * words, np.float32)
    operations = 0
    for row in range(rows):
        _rest(neuron, state)
        constant = base[min(row, len(base) - 1)]
        for step in range(steps):
            sent = step - neuron.delay
            currents = constant if sent >= 0 else silence
            if words and sent >= 0:
                count = _list_spikes(incoming[row, sent], events)
                amounts[:count] = gains[sent]
                operations += _deliver(wiring, events, amounts, count, constant, summed)
                currents = summed
            if neuron.tau:
                _spike_response(neuron, currents, state, spikes[row, step])
            else:
                _integrate_and_fire(neuron, currents, state, spikes[row, step])
    return spikes.view(np.uint64), operations


@kernel
def read_out(wiring: Any, incoming: Array, gains: Array) -> tuple[Array, int]:
    """The mean input current of a layer that never fires, and its synaptic operations. Sums commute, so it adds
    each source's spikes up first."""
    rows, steps, words = incoming.shape
    totals, events = np.zeros((rows, 64 * words), np.float32), np.empty(64 * words, np.uint32)
    operations = 0
    for row in range(rows):
        for step in range(steps):
            share = _f32(gains[step] / steps)
            for e in range(_list_spikes(incoming[row, step], events)):
                totals[row, events[e]] += share
                operations += wiring.fan_out[events[e]]
    return drive(wiring, totals, np.arange(64 * words)), operations


@kernel
def run_recurrent(wiring: Any, neuron: Any, incoming: Array, lengths: Array, segments: int) -> tuple[Array, int]:
    """A layer that also hears its own last spikes. `incoming` (steps, words) holds the trials end to end.

    Gives each neuron's spike count in each of a trial's equal segments, and the synaptic operations.
    """
    vectors, words = len(wiring.bias), incoming.shape[1]
    counts = np.zeros((len(lengths), segments, 16 * vectors), np.int32)
    state, currents = aligned(4 * vectors, np.float32).reshape(4, vectors, 16), aligned(vectors, np.float32)
    heard = np.zeros(words + vectors // 4, np.uint64)
    events, amounts = np.empty(64 * len(heard), np.uint32), np.ones(64 * len(heard), np.float32)
    own, now, operations = heard[words:], 0, 0
    for trial, length in enumerate(lengths):
        _rest(neuron, state)
        own[:] = 0
        for step in range(length):
            for word in range(words):
                heard[word] = incoming[now, word]
            now += 1
            operations += _deliver(wiring, events, amounts, _list_spikes(heard, events), wiring.bias, currents)
            _integrate_and_fire(neuron, currents, state, own.view(np.uint16))
            for e in range(_list_spikes(own, events)):
                counts[trial, step * segments // length, events[e]] += 1
    return counts, operations
