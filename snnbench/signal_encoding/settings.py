"""The parts of a config that choose an encoder, and say how to tune it."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from snnbench.config.base import one_of
from snnbench.config.experiment import Experiment
from snnbench.config.methods import MethodConfig, OptimizerConfig
from snnbench.data.signals import artefacts
from snnbench.encoders import ENCODERS
from snnbench.encoders.base import Encoder
from snnbench.errors import InputError
from snnbench.metrics import SIGNAL_METRICS
from snnbench.signal_encoding.fit import SearchEffort
from snnbench.space import Array, Range, settle

Objective = Annotated[str, one_of("objective", [name for name in SIGNAL_METRICS if name != "afr"])]
# What `auto` tries. The others win on none of the signals in docs/performance.md.
PROMISING = ("lsq", "sf")
PROMISING_CAUSAL = ("sf", "lif", "mhsa", "pwm")


class EncoderConfig(MethodConfig):
    name: Annotated[str, one_of("encoder", ENCODERS)] = "bsa"

    @property
    def encoder(self) -> Encoder:
        return ENCODERS[self.name]

    @model_validator(mode="after")
    def _settled(self) -> Self:
        return self._keep(settle(self.encoder.parameters, self.given))


class EncoderChoice(MethodConfig):
    name: Annotated[str, one_of("encoder", ["auto"], ENCODERS)] = "auto"

    def encoders(self, causal: bool) -> list[Encoder]:
        """For `auto`, the promising encoders that have the given parameters."""
        if self.name != "auto":
            if causal and not ENCODERS[self.name].delay:
                raise InputError(f"{self.name} is not causal. Choose another encoder, or drop --causal.")
            return [ENCODERS[self.name]]
        promising = [ENCODERS[name] for name in (PROMISING_CAUSAL if causal else PROMISING)]
        others = [ENCODERS["bsa"], *(encoder for encoder in ENCODERS.values() if encoder.delay or not causal)]
        able = [e for e in (*promising, *others) if set(self.given) <= {parameter.name for parameter in e.parameters}]
        if not able:
            settle([parameter for encoder in others for parameter in encoder.parameters], self.given)
            raise InputError(f"no encoder has all of {', '.join(self.given)}. Name one with --encoder.")
        return [encoder for encoder in promising if encoder in able] or able[:1]

    def is_tuned(self, causal: bool) -> bool:
        """Whether any parameter is left to search."""
        parameters = [parameter for encoder in self.encoders(causal) for parameter in encoder.parameters]
        return any(isinstance(self.given.get(p.name, p.default), Range | None) for p in parameters)

    @model_validator(mode="after")
    def _settled(self) -> Self:
        settled = settle(self.encoders(causal=False)[0].parameters, self.given)
        return self._keep({name: value for name, value in settled.items() if name in self.given})


class TuningSettings(Experiment):
    """What `encode` and `compare` share."""

    objective: Objective = Field("snr_centered", description="the signal metric to optimise")
    causal: bool = Field(False, description="only encoders that can run on a live signal")
    clip_artefacts: bool = Field(False, description="clip up to three short, huge stretches before encoding")
    optimizer: OptimizerConfig | None = Field(None, description="by default cmaes for lsq, and lshade for the others")
    evaluations: int | None = Field(
        None, ge=1, le=10**8, description="for each encoder and channel; by default as needed"
    )

    @property
    def effort(self) -> SearchEffort:
        return SearchEffort(self.optimizer, self.evaluations)

    def to_encode(self, signal: Array) -> Array:
        return artefacts.clipped(signal) if self.clip_artefacts else signal
