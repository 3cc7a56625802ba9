"""The settings that the classifiers of time series are fitted with."""

from pydantic import Field

from snnbench.classification.settings import ClassifySettings
from snnbench.config.base import Section
from snnbench.signal_encoding.settings import EncoderConfig

# The keys that only the tuners use, and those that only spiking networks use.
SEARCH_KEYS = frozenset({"evaluations", "spike_cost"})
NETWORK_KEYS = SEARCH_KEYS | {"max_afr", "encoder", "reservoir"}


class ReservoirConfig(Section):
    neurons: int = Field(300, ge=2, le=8192, description="leaky integrate-and-fire neurons")
    leak: float = Field(0.9, ge=0, le=1, description="the share of the potential that a step keeps")
    input_gain: float = Field(0.7, gt=0, description="the scale of the input weights, in thresholds")
    recurrent_gain: float = Field(0.3, ge=0, description="the scale of the recurrent weights")
    segments: int = Field(
        3, ge=1, le=64, description="parts of a trial to count spikes in, if that beats counting it whole"
    )


class SeriesSettings(ClassifySettings):
    encoder: EncoderConfig = Field(EncoderConfig(name="sf"), description="it sees each channel as standard scores")
    max_afr: float = Field(1 / 3, gt=0, description="most spikes a sample for the tuned encoders, on training trials")
    reservoir: ReservoirConfig = Field(ReservoirConfig(), description="its weights are random and fixed")
    evaluations: int = Field(40, ge=1, le=10**6, description="each tuner's exact budget")
    spike_cost: float = Field(0.03, ge=0, description="the accuracy that one more spike a sample must buy")
