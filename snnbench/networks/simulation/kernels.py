"""The time-stepped, event-driven simulation of one layer. Equation numbers are those of the ABFO-DSNN paper.

Spikes are bits, (rows, steps, words). Only set bits cost work: each adds its neuron's weights to the next layer's
currents. A layer runs all its steps before the next begins, so its weights stay in the cache.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from snnbench.compiled import inner, kernel
from snnbench.compiled.lanes import (
    Vector,
    add_product,
    aligned,
    bits,
    choose,
    count_set,
    flags_of,
    greater,
    load,
    spread,
    store,
    unfilled,
)
from snnbench.networks.neurons import Neuron
from snnbench.networks.simulation.wiring import Hearing, Wiring
from snnbench.space import Array

_f32 = np.float32
_ONE, _ALL = np.uint64(1), ~np.uint64(0)
Three = tuple[Vector, Vector, Vector]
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
                word &= word - _ONE
            count += 8
        count = end
    return count


@inner
def _three(currents: Array, links: Array, link: int) -> Three:
    return load(currents, links[link, 0]), load(currents, links[link + 1, 0]), load(currents, links[link + 2, 0])


@inner
def _three_plus(sums: Three, amount: Vector, weights: Array, row: int, links: Array, link: int) -> Three:
    return (
        add_product(sums[0], amount, load(weights, row + links[link, 1])),
        add_product(sums[1], amount, load(weights, row + links[link + 1, 1])),
        add_product(sums[2], amount, load(weights, row + links[link + 2, 1])),
    )


@inner
def _store_three(currents: Array, links: Array, link: int, sums: Three) -> None:
    store(currents, links[link, 0], sums[0])
    store(currents, links[link + 1, 0], sums[1])
    store(currents, links[link + 2, 0], sums[2])


@inner
def _lowest(word: np.uint64, first: int) -> np.uint64:
    return np.uint64(first) + np.uint64(trailing_zeros(word))


@inner
def _from_position(wiring: Wiring, position: int, word: np.uint64, first: int, worths: Array, currents: Array) -> None:
    """The events of one position reach the same targets, so nine of those at a time stay in registers for them all.

    The events are the bits of `word`, whose lowest stands for the slot `first`.
    """
    weights, first_weight = wiring.weights, wiring.first_weight
    links = wiring.links[wiring.link_start[position] : wiring.link_start[position + 1]]
    while len(links) >= 9:
        a, b, c, left = _three(currents, links, 0), _three(currents, links, 3), _three(currents, links, 6), word
        while left:
            amount, row = spread(worths[_lowest(left, first)]), first_weight[_lowest(left, first)]
            a = _three_plus(a, amount, weights, row, links, 0)
            b = _three_plus(b, amount, weights, row, links, 3)
            c = _three_plus(c, amount, weights, row, links, 6)
            left &= left - _ONE
        _store_three(currents, links, 0, a)
        _store_three(currents, links, 3, b)
        _store_three(currents, links, 6, c)
        links = links[9:]
    while word and len(links):
        amount, row = spread(worths[_lowest(word, first)]), first_weight[_lowest(word, first)]
        for link in range(len(links)):
            target = links[link, 0]
            store(currents, target, add_product(load(currents, target), amount, load(weights, row + links[link, 1])))
        word &= word - _ONE


@inner
def _scatter(wiring: Wiring, words: Array, worths: Array, currents: Array) -> None:
    for index in range(len(words)):
        word, first = words[index], 64 * index
        while word:
            position = wiring.position[_lowest(word, first)]
            later = 64 - min(wiring.slot_end[position] - first, 64)  # slots of other positions
            own = word & (_ALL >> np.uint64(later))
            _from_position(wiring, position, own, first, worths, currents)
            word ^= own


@inner
def _deliver(wiring: Wiring, words: Array, worths: Array, events: Array, base: Array, currents: Array) -> None:
    """currents = base + the worth of each slot whose bit is set, times its weights. `events` is room to list those."""
    weights, first_weight = wiring.weights, wiring.first_weight
    if not wiring.dense:
        for v in range(len(currents)):
            store(currents, v, load(base, v))
        _scatter(wiring, words, worths, currents)
        return
    count = _list_spikes(words, events)
    # Eight vectors of currents, or the last four, stay in registers while all events pass.
    for v in range(0, len(currents), 8):
        is_wide = v + 4 < len(currents)
        low, high = _four(base, v), _four(base, v + 4 * is_wide)
        for event in range(count):
            amount, row = spread(worths[events[event]]), first_weight[events[event]] + v
            low = _plus(low, amount, _four(weights, row))
            if is_wide:
                high = _plus(high, amount, _four(weights, row + 4))
        for offset in range(4):
            store(currents, v + 4 * is_wide + offset, high[offset])
            store(currents, v + offset, low[offset])


@inner
def _hear(hearing: Hearing, spikes: Array, gains: Array, worths: Array, active: Array) -> None:
    """Each slot's worth in one step, and a bit where that is not 0. `gains` has one for each connection."""
    term = np.uint32(0)
    for v in range(len(hearing.term_end)):
        total = spread(_f32(0))
        while term < hearing.term_end[v]:
            total = add_product(total, flags_of(spikes[hearing.terms[term]]), spread(hearing.factors[term]))
            term = np.uint32(term + 1)
        store(worths, v, total * spread(gains[hearing.connection[v]]))
        active[v] = bits(total)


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
def drive(wiring: Wiring, base: Array, values: Array) -> Array:
    """`base` (rows or 1, vectors, 16) plus the currents that the sources' values (rows, slots) cause."""
    rows, sources, vectors = len(values), values.shape[1], base.shape[1]
    currents = unfilled(rows * vectors, np.float32).reshape(rows, vectors, 16)
    events = np.empty(sources + 8, np.uint32)
    active = np.zeros((sources + 63) // 64 * 4, np.uint16)
    words = active.view(np.uint64)
    for row in range(rows):
        own = values[row]
        for v in range(sources // 16):
            active[v] = bits(load(own, v))
        if sources % 16:
            last = np.int64(0)
            for slot in range(sources - sources % 16, sources):
                last |= np.int64(own[slot] != 0) << slot % 16
            active[sources // 16] = last
        _deliver(wiring, words, own, events, base[min(row, len(base) - 1)], currents[row])
    return currents


@kernel
def count_spikes(spikes: Array) -> Array:
    """Each slot's spikes in each row, (rows, slots), from bits (rows, steps, vectors) of uint16."""
    rows, steps, vectors = spikes.shape
    counts = np.zeros((rows, 16 * vectors), np.float32)
    for row in range(rows):
        for first in range(0, steps, 8):  # few enough steps to stay in the cache
            for v in range(vectors):
                total = load(counts, row * vectors + v)
                for step in range(first, min(first + 8, steps)):
                    total += flags_of(spikes[row, step, v])
                store(counts, row * vectors + v, total)
    return counts


@kernel
def pool_maximum(spikes: Array, windows: Array) -> Array:
    """Max pooling: a spike whenever the largest running count in a window rises, and a negative one when it falls.

    `spikes` are bits (rows, steps, planes, vectors), with negative spikes in a second plane.
    """
    rows, steps, planes, vectors = spikes.shape
    pooled = np.empty((rows, steps, planes, len(windows)), np.uint16)
    counts, largest = aligned(1 + vectors, np.float32), aligned(len(windows), np.float32)  # the first is the padding
    for row in range(rows):
        counts[:], largest[:] = 0, 0
        for step in range(steps):
            for v in range(vectors):
                count = load(counts, 1 + v) + flags_of(spikes[row, step, 0, v])
                store(counts, 1 + v, count - flags_of(spikes[row, step, 1, v]) if planes > 1 else count)
            for v in range(len(windows)):
                now = spread(_f32(0))
                for place in range(windows.shape[1]):
                    now = greater(now, load(counts, 1 + windows[v, place]))
                pooled[row, step, 0, v] = bits(load(largest, v) < now)
                if planes > 1:
                    pooled[row, step, 1, v] = bits(now < load(largest, v))
                store(largest, v, now)
    return pooled


@inner
def _rest(neuron: Neuron, state: Array) -> None:
    """`state` is (4, vectors, 16): the potentials, the thresholds' rises or the signed counts, and srm's decays."""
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
def _fire_signed(neuron: Neuron, currents: Array, state: Array, spikes: Array) -> None:
    zero, threshold = spread(_f32(0)), spread(_f32(neuron.threshold))
    potentials, counts = state[0], state[1]
    for v in range(len(currents)):
        charged = load(currents, v) + load(potentials, v)
        fired, taken_back = threshold <= charged, (charged < zero) * (zero < load(counts, v))
        store(potentials, v, charged - (fired - taken_back) * threshold)
        store(counts, v, load(counts, v) + fired - taken_back)
        spikes[0, v], spikes[1, v] = bits(fired), bits(taken_back)


@inner
def _fire_multiple(neuron: Neuron, currents: Array, state: Array, spikes: Array) -> None:
    """Each plane holds a binary digit of the number of spikes."""
    for v in range(len(currents)):
        charged = load(currents, v) + load(state[0], v)
        for plane in range(len(spikes) - 1, -1, -1):
            level = spread(_f32(neuron.threshold * (1 << plane)))
            fired = level <= charged
            charged -= fired * level
            spikes[plane, v] = bits(fired)
        store(state[0], v, greater(charged, spread(_f32(-neuron.threshold))))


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
def run_layer(
    wiring: Wiring, hearing: Hearing, neuron: Neuron, base: Array, incoming: Array, gains: Array, spikes: Array
) -> None:
    """Fill in a layer's `spikes`, (rows, steps, planes, vectors).

    Each step's current is `base` (rows or 1, vectors, 16), plus the weights of that step's `incoming` bits (rows,
    steps, vectors) times their `gains` (steps or 1, connections). With no incoming bits, it is `base` alone.
    """
    vectors, heard = base.shape[1], len(hearing.term_end)
    room = aligned(6 * vectors, np.float32).reshape(6, vectors, 16)
    worths, active = aligned(heard, np.float32).ravel(), np.zeros(heard, np.uint16)
    is_direct = hearing.is_direct and len(gains) == 1
    if is_direct:  # a slot's worth is then the same whenever it counts
        _hear(hearing, ~active, gains[0], worths, active)
    words = incoming.view(np.uint64) if is_direct else active.view(np.uint64).reshape(1, 1, -1)
    scratch = worths, active, words, np.empty(16 * heard + 8, np.uint32)
    _run_rows(wiring, hearing, neuron, base, incoming, gains, is_direct, scratch, room, spikes)


@inner
def _run_rows(
    wiring: Wiring,
    hearing: Hearing,
    neuron: Neuron,
    base: Array,
    incoming: Array,
    gains: Array,
    is_direct: bool,
    scratch: tuple[Array, Array, Array, Array],
    room: Array,
    spikes: Array,
) -> None:
    rows, steps, heard = incoming.shape
    state, summed, silence = room[:4], room[4], room[5]
    worths, active, words, events = scratch
    for row in range(rows):
        _rest(neuron, state)
        constant = base[min(row, len(base) - 1)]
        for step in range(steps):
            sent = step - neuron.delay
            currents = constant if sent >= 0 else silence
            if heard and sent >= 0:
                if not is_direct:
                    _hear(hearing, incoming[row, sent], gains[min(sent, len(gains) - 1)], worths, active)
                _deliver(wiring, words[row * is_direct, sent * is_direct], worths, events, constant, summed)
                currents = summed
            if neuron.tau:
                _spike_response(neuron, currents, state, spikes[row, step, 0])
            elif neuron.signed:
                _fire_signed(neuron, currents, state, spikes[row, step])
            elif neuron.multiple:
                _fire_multiple(neuron, currents, state, spikes[row, step])
            else:
                _integrate_and_fire(neuron, currents, state, spikes[row, step, 0])


@kernel
def run_recurrent(
    wiring: Wiring, bias: Array, fan_out: Array, neuron: Neuron, incoming: Array, lengths: Array, segments: int
) -> tuple[Array, int]:
    """A layer that also hears its own last spikes. `incoming` (steps, words) holds the trials end to end.

    Gives each neuron's spike count in each of a trial's equal segments, and the synaptic operations.
    """
    vectors, words = len(bias), incoming.shape[1]
    counts = np.zeros((len(lengths), segments, 16 * vectors), np.int32)
    state, currents = aligned(4 * vectors, np.float32).reshape(4, vectors, 16), aligned(vectors, np.float32)
    heard = np.zeros(words + vectors // 4, np.uint64)
    events, worths = np.empty(64 * len(heard) + 8, np.uint32), np.ones(64 * len(heard), np.float32)
    own, now, operations = heard[words:], 0, 0
    for trial, length in enumerate(lengths):
        _rest(neuron, state)
        own[:] = 0
        for step in range(length):
            for index in range(words):
                heard[index] = incoming[now, index]
            now += 1
            count = 0
            for word in heard:
                count += count_set(word)
            _deliver(wiring, heard, worths, events, bias, currents)
            for event in range(count):
                operations += fan_out[events[event]]
            _integrate_and_fire(neuron, currents, state, own.view(np.uint16))
            for e in range(_list_spikes(own, events)):
                counts[trial, step * segments // length, events[e]] += 1
    return counts, operations
