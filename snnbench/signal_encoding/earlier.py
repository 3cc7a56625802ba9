"""`--parameters-from`: an earlier encoding's parameters, for new channels."""

import numpy as np

from snnbench.data.signals.channel import Channel
from snnbench.data.signals.preparation import Preparation
from snnbench.encoders import ENCODERS
from snnbench.encoders.base import Encoder
from snnbench.errors import InputError
from snnbench.signal_encoding.spike_file import EncodedChannel, Encoding
from snnbench.space import Values


def earlier_values(channel: Channel, encoding: Encoding) -> tuple[Encoder, Values]:
    """The encoder of the channel with this name, and its parameters.

    A causal encoder also keeps its calibration, since a device cannot measure that on a signal still to come. Where
    several earlier channels could stand for this one, it takes their median.
    """
    namesakes = _namesakes(channel.name, encoding)
    first = namesakes[0]
    if any((other.encoder, other.parameters) != (first.encoder, first.parameters) for other in namesakes):
        raise InputError(
            f"the earlier result has no single set of parameters for '{channel.name}'. Make it with --shared."
        )
    if first.rate != channel.rate:
        raise InputError(
            f"'{channel.name}' is sampled at {_rate_text(channel.rate)}, but the parameters are for "
            f"{_rate_text(first.rate)}. Check --rate."
        )
    encoder, values = ENCODERS[first.encoder], first.parameters
    if encoder.delay:
        for name in [name for name in first.train.parameters if name not in values]:
            values[name] = float(np.median([other.train.parameters[name] for other in namesakes]))
    return encoder, values


def earlier_preparation(encoding: Encoding) -> Preparation:
    if len(found := {channel.preparation for channel in encoding.channels}) > 1:
        raise InputError("the earlier result's channels were filtered in different ways, so new ones cannot follow it.")
    return found.pop()


def _namesakes(name: str, encoding: Encoding) -> list[EncodedChannel]:
    """The channel of this name; or those of this name in any file; or all."""
    same = [old for old in encoding.channels if old.name == name]
    in_any_file = [old for old in encoding.channels if old.name.rpartition("/")[2] == name.rpartition("/")[2]]
    return same or in_any_file or list(encoding.channels)


def _rate_text(rate: float | None) -> str:
    return f"{rate:g} Hz" if rate else "an unknown rate"
