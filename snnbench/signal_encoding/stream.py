"""Encoding a live signal."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from snnbench.data.signals.channel import LARGEST_SAMPLE
from snnbench.data.signals.preparation import at_rest
from snnbench.encoders import ENCODERS
from snnbench.encoders.base import Stepper, Train
from snnbench.errors import InputError
from snnbench.signal_encoding.spike_file import EncodedChannel, Encoding
from snnbench.space import Array


@dataclass(frozen=True)
class Spikes:
    """One entry a spike. `sample` counts from the stream's first sample."""

    channel: Array
    sample: Array
    polarity: Array


def _behind_filters(channel: EncodedChannel, stepper: Stepper) -> Stepper:
    """A stream takes raw samples, so it repeats the filters that the encoding went through."""
    steps = channel.preparation
    if steps.resample or steps.filterbank or (steps.filters and not steps.causal):
        raise InputError(
            "a stream repeats only a notch and a band that were applied with causal=True; no resampling or filter bank."
        )
    if (sections := steps.sections(channel.rate or 1.0)) is None:
        return stepper
    from scipy.signal import sosfilt

    state: Array | None = None

    def step(chunk: Array, last: bool) -> Array:
        nonlocal state
        if len(chunk):
            chunk, state = sosfilt(sections, chunk, zi=at_rest(sections, chunk[0]) if state is None else state)
        return stepper(chunk, last)

    return step


class Stream:
    """Chunks in, spikes out, with the parameters and calibration of an earlier causal encoding.

    The spikes do not depend on how the signal is cut. Each comes out `delay` samples after its own time, at the latest.

    Args:
        encoding: What `encode` gave with `causal=True`, or with a causal encoder.

    Example:
        >>> snnbench.Stream(spikes).delay
        0
    """

    def __init__(self, encoding: Encoding) -> None:
        self.delay = 0
        self._steppers: list[Stepper] = []
        self._next: list[int] = []  # for each channel, the sample that its next slot stands for
        self._closed = False
        for channel in encoding.channels[: len(encoding.names)]:
            encoder, values = ENCODERS[channel.encoder], channel.train.parameters
            if encoder.delay is None:
                raise InputError(f"{encoder.name} is not causal, so it cannot stream. Encode with causal=True.")
            self._steppers.append(_behind_filters(channel, encoder.stepper(values, channel.rate or 1.0)))
            self._next.append(-encoder.lead(values))
            self.delay = max(self.delay, encoder.delay(values))

    def push(self, chunk: ArrayLike) -> Spikes:
        """The spikes that the next samples settle.

        Args:
            chunk: (samples, channels), or (samples,) for one channel.

        Example:
            >>> snnbench.Stream(spikes).push([[5.0, -5.0]]).polarity.tolist()
            [1, -1]
        """
        samples = np.asarray(chunk, dtype=float)
        samples = samples[:, None] if samples.ndim == 1 else samples
        if samples.ndim != 2 or samples.shape[1] != len(self._steppers):
            raise InputError(f"a chunk needs the shape (samples, {len(self._steppers)}), not {np.shape(chunk)}.")
        if not (usable := np.abs(samples) <= LARGEST_SAMPLE).all():
            sample, channel = np.argwhere(~usable)[0]
            raise InputError(f"channel {channel}, sample {sample} of this chunk is {samples[sample, channel]}.")
        return self._step(samples, last=False)

    def close(self) -> Spikes:
        """The spikes that were waiting for later samples. The stream then takes no more.

        Example:
            >>> snnbench.Stream(spikes).close().sample.tolist()
            []
        """
        return self._step(np.empty((0, len(self._steppers))), last=True)

    def _step(self, samples: Array, last: bool) -> Spikes:
        if self._closed:
            raise InputError("the stream is closed.")
        self._closed = last
        parts = []
        for channel, (step, column) in enumerate(zip(self._steppers, samples.T, strict=True)):
            slots = step(np.ascontiguousarray(column), last)
            train = Train.from_dense(slots, {}, self._next[channel])
            parts.append((np.full(len(train.sample), channel), train.sample, train.polarity))
            self._next[channel] += len(slots)
        return Spikes(*map(np.concatenate, zip(*parts, strict=True)))
