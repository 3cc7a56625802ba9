"""Always the commonest class."""

from snnbench.classification.majority import fit_majority
from snnbench.classification.method import Method
from snnbench.classification.series.settings import NETWORK_KEYS

METHOD = Method("majority", "Always the commonest class", fit_majority, NETWORK_KEYS)
