"""The encoder tuned for fidelity."""

from dataclasses import replace

from snnbench.classification.method import Classifier, Method
from snnbench.classification.series.fold import SeriesFold
from snnbench.classification.series.settings import SEARCH_KEYS
from snnbench.space import Array


def fit(fold: SeriesFold, seed: int) -> Classifier[list[Array]]:
    best = fold.most_faithful
    return replace(fold.classifier("snr-tuned", best.values), evaluations=best.evaluations)


METHOD = Method("snr-tuned", "The most faithful encoding within the budget", fit, SEARCH_KEYS, saves_model=True)
