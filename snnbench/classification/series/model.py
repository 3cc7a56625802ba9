"""A classifier of time series: an encoder, a spiking reservoir and a linear read-out."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from snnbench.classification.saved_model import NewRows, Response, SavedModel
from snnbench.classification.series.input_encoder import InputEncoder, Scaling
from snnbench.data.labelled.trial_files import read_unlabelled
from snnbench.data.labelled.trials import TrialLayout, Trials, trials_of
from snnbench.data.signals.recording import ReadOptions
from snnbench.encoders import ENCODERS
from snnbench.errors import lookup
from snnbench.files import Data
from snnbench.networks.network import softmax
from snnbench.networks.neurons import Neuron
from snnbench.networks.simulation.reservoir import Reservoir
from snnbench.space import Array, settle


@dataclass(frozen=True, eq=False)
class SeriesModel(SavedModel):
    architecture: ClassVar[str] = "reservoir"
    layout: TrialLayout
    input: InputEncoder
    reservoir: Reservoir
    weights: Array  # (classes, segments * neurons), on the square roots of the firing rates
    bias: Array

    def respond(self, trials: list[Array]) -> Response:
        activity = self.reservoir.run([self.input.spikes(trial) for trial in trials])
        return Response(softmax(np.sqrt(activity.rates) @ self.weights.T + self.bias), activity.spikes, activity.synops)

    def probabilities(self, rows: Sequence[ArrayLike] | Trials) -> Array:
        """How likely each class is for each trial.

        Args:
            rows: The trials, each (samples,) or (samples, channels). They may differ in length.

        Returns:
            (trials, classes), in the order of `classes`.

        Example:
            >>> series_model.probabilities([np.sin(np.arange(40) / 2)]).shape
            (1, 2)
        """
        trials = rows if isinstance(rows, Trials) else trials_of([np.asarray(trial, dtype=float) for trial in rows])
        return self.respond(trials.like(self.layout)).probabilities

    def read(self, path: Path, options: ReadOptions) -> NewRows:
        trials = read_unlabelled(path, self.layout, options)
        return NewRows(trials, {"trial": trials.names}, trials.files)

    def parts(self) -> tuple[Data, dict[str, Array]]:
        reservoir = self.reservoir
        meta = {
            "front": {**asdict(self.layout), "encoder": self.input.encoder, "values": self.input.values},
            "reservoir": {"neuron": reservoir.neuron._asdict(), "segments": reservoir.segments},
        }
        arrays = {"inputs": reservoir.inputs, "recurrent": reservoir.recurrent, "bias": reservoir.bias}
        return meta, vars(self.input.scaling) | arrays | {"readout.weights": self.weights, "readout.bias": self.bias}

    @classmethod
    def from_parts(cls, meta: Data, arrays: Mapping[str, Array]) -> Self:
        front = dict(meta["front"])
        scaling = Scaling(arrays["center"], arrays["scale"])
        encoder = InputEncoder(scaling, front.pop("encoder"), front.pop("values"), front["rate"])
        neuron, segments = Neuron(**meta["reservoir"]["neuron"]), meta["reservoir"]["segments"]
        reservoir = Reservoir(arrays["inputs"], arrays["recurrent"], arrays["bias"], neuron, segments)
        weights, bias = arrays["readout.weights"], arrays["readout.bias"]
        return cls(meta["method"], meta["classes"], TrialLayout(**front), encoder, reservoir, weights, bias)

    def check(self) -> None:
        encoder = lookup("encoder", self.input.encoder, ENCODERS)
        settle(encoder.parameters, {p.name: self.input.values[p.name] for p in encoder.parameters})
        own, neurons = self.reservoir, len(self.reservoir.bias)
        fits = (
            own.inputs.shape == (neurons, 2 * len(self.layout.channels))
            and own.recurrent.shape == (neurons, neurons)
            and self.weights.shape == (len(self.classes), own.segments * neurons)
        )
        if not fits or own.segments < 1:
            raise ValueError("its parts do not match")
