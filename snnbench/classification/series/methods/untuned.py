"""The encoder as people use it without tuning. It is not held to the budget."""

from snnbench.classification.method import Classifier, Method
from snnbench.classification.series.fold import SeriesFold
from snnbench.classification.series.settings import SEARCH_KEYS
from snnbench.space import Array


def fit(fold: SeriesFold, seed: int) -> Classifier[list[Array]]:
    return fold.classifier("untuned", fold.customary)


METHOD = Method("untuned", "The encoder's customary parameters", fit, SEARCH_KEYS | {"max_afr"}, saves_model=True)
