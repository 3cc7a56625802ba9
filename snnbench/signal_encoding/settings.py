"""The parts of a config that choose an encoder, and say how to tune it."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from snnbench.config.base import one_of
from snnbench.config.experiment import Experiment
from snnbench.config.methods import MethodConfig, OptimizerConfig
from snnbench.data.signals import artefacts
from snnbench.encoders import ENCODERS
from snnbench.encoders.base import BURST, Encoder
from snnbench.errors import InputError
from snnbench.metrics import SIGNAL_METRICS
from snnbench.signal_encoding.fit import SearchEffort
from snnbench.space import Array, Range, Value, settle

Candidate = tuple[Encoder, dict[str, Value | Range]]  # with its given parameters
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
    burst: int = Field(1, ge=1, le=int(BURST.most), description="most spikes in one sample, for encoders with bursts")
    clip_artefacts: bool = Field(False, description="clip up to three short, huge stretches before encoding")
    optimizer: OptimizerConfig | None = Field(None, description="by default cmaes for lsq, and lshade for the others")
    evaluations: int | None = Field(
        None, ge=1, le=10**8, description="for each encoder and channel; by default as needed"
    )

    @property
    def effort(self) -> SearchEffort:
        return SearchEffort(self.optimizer, self.evaluations)

    def candidates(self, choice: EncoderChoice) -> list[Candidate]:
        """The encoders that a choice leaves open."""
        encoders = choice.encoders(self.causal)
        if self.burst == 1:
            return [(encoder, choice.given) for encoder in encoders]
        if BURST.name in choice.given:
            raise InputError("burst is given twice, as a key and as a parameter. Keep one.")
        if choice == EncoderChoice():
            encoders = [*encoders, ENCODERS["delta"]]
        return [(e, choice.given | ({BURST.name: self.burst} if e.bursts else {})) for e in encoders]

    def check_burst(self, choices: list[EncoderChoice]) -> None:
        encoders = [encoder for choice in choices for encoder, _ in self.candidates(choice)]
        if self.burst > 1 and not any(encoder.bursts for encoder in encoders):
            raise InputError(f"{encoders[0].name} has no bursts. Drop --burst, or choose --encoder delta.")

    def to_encode(self, signal: Array) -> Array:
        return artefacts.clipped(signal) if self.clip_artefacts else signal
