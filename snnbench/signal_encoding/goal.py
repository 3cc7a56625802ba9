"""What an encoding aims for, and how near a candidate comes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from snnbench.errors import RunError
from snnbench.metrics import LOWER_IS_BETTER
from snnbench.space import Array, Trace

DEFAULT_AFR = 1 / 3


class Fidelity(NamedTuple):
    """One entry a candidate. Over several signals: the mean score and rate, and the highest loss."""

    score: Array
    afr: Array
    loss: Array  # the squared error, over the signal's variation about its mean

    @property
    def snr(self) -> Array:
        with np.errstate(divide="ignore"):
            return -10 * np.log10(self.loss)

    @classmethod
    def joined(cls, parts: Iterable["Fidelity"]) -> "Fidelity":
        return cls(*np.concatenate(list(parts), axis=1))

    def of(self, candidate: int) -> "Fidelity":
        return Fidelity(*(column[[candidate]] for column in self))


@dataclass(frozen=True)
class Goal:
    """The best `objective` within `max_afr`; or, with `min_snr`, the fewest spikes that reach it."""

    objective: str = "snr_centered"
    max_afr: float | None = None
    min_snr: float | None = None

    @property
    def metric(self) -> str:
        return self.objective if self.min_snr is None else "afr"

    @property
    def maximize(self) -> bool:
        return self.metric not in LOWER_IS_BETTER

    def judge(self, fidelity: Fidelity) -> tuple[Array, Array | float]:
        """Scores, and how far each candidate breaks the limits."""
        breach = 0.0 if self.max_afr is None else np.maximum(fidelity.afr - self.max_afr, 0)
        if self.min_snr is None:
            return fidelity.score, breach
        return fidelity.afr, breach + np.nan_to_num(self.min_snr - fidelity.snr, nan=1e3).clip(0, 1e3)

    def ranking(self, fidelity: Fidelity) -> Array:
        """Candidates' numbers, best first; those that keep the limits come before all others."""
        scores, breach = self.judge(fidelity)
        return np.lexsort((fidelity.afr, -scores if self.maximize else scores, np.broadcast_to(breach, len(scores))))

    def is_far_behind(self, rival: Fidelity, leader: Fidelity) -> bool:
        """So far that a longer search would not close the gap. Each is one candidate."""
        if np.any(self.judge(leader)[1]) or self.objective.startswith("smape"):
            return False
        if self.min_snr is None:
            return bool(rival.snr[0] < leader.snr[0] - 2.5)
        return bool(rival.afr[0] > 1.6 * leader.afr[0])

    def trace(self, fidelity: Fidelity) -> Trace:
        """Each candidate that keeps the limits and beats all before it, counted from 1."""
        scores, breach = self.judge(fidelity)
        costs = np.where(np.greater(breach, 0) | np.isnan(scores), np.inf, -scores if self.maximize else scores)
        is_record = costs < np.minimum.accumulate(np.r_[np.inf, costs[:-1]])
        return [(int(index) + 1, float(scores[index])) for index in np.flatnonzero(is_record)]

    def require(self, snr: float, afr: float) -> None:
        if self.min_snr is not None and not snr >= self.min_snr:
            found = f"the best SNR found is {np.floor(100 * snr) / 100:.2f} dB, below {self.min_snr:g}"
            raise RunError(f"{found}. Lower --min-snr, or let lsq fire several spikes in a sample with --burst.")
        if self.max_afr is not None and afr > self.max_afr:
            remedy = "Raise --max-afr or --max-rate" + ("." if self.min_snr is None else ", or lower --min-snr.")
            raise RunError(
                f"the lowest firing rate found is {afr:.4g} spikes per sample, above {self.max_afr:.4g}. {remedy}"
            )
