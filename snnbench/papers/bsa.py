"""López-Herrera, Acosta-Mesa and Mezura-Montes: Spiking Neural Networks Codification Using Bio-Inspired Computation."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from snnbench.papers.claims import Claim, Item, Sheet, Studies, Study, column, figure, finding
from snnbench.space import Values
from snnbench.stats import ALPHA
from snnbench.summaries.scores import of_results

ONE = Study("bsa-experiment-1", {"runs": 8, "evaluations": 4050})
TWO = Study("bsa-experiment-2", {"evaluations": 4050})
METHODS = ("ga", "de", "pso")
OTHER_SIGNALS = "The paper's signals are unpublished, and ours are other draws, so only the findings compare."
TABLE_3 = {
    "best": (10.7257, 10.7826, 10.7825),
    "mean": (10.6966, 10.7726, 10.7294),
    "median": (10.7024, 10.7825, 10.7250),
    "worst": (10.6349, 10.7310, 10.5168),
    "std": (0.0206, 0.0151, 0.0497),
}
TABLE_4 = {
    "snr_shifted": (10.7024, 10.7825, 10.7250),
    "smape_shifted": (13.6305, 13.2633, 13.5431),
    "afr": (0.3337, 0.3357, 0.3337),
    "filter_size": (71, 69, 71),
    "cutoff": (49.7601, 38.8649, 49.1676),
    "threshold": (0.9563, 0.9572, 0.9564),
}
TABLE_5 = {"grid": (9.1896, 0.9367), "de": (9.4786, 0.9811)}  # mean and s.d. over ten signals


def _significance(p: float) -> str:
    return "significant" if p < ALPHA else "not significant"


def _side_by_side(paper: Mapping[str, Sequence[float]], ours: Mapping[str, Values]) -> Sheet:
    header = [f"{method}, {source}" for method in ours for source in ("paper", "ours")]
    rows: list[list[str | float | None]] = []
    for name, row in paper.items():
        pairs = zip(row, (own[name] for own in ours.values()), strict=True)
        rows.append([name, *(value for pair in pairs for value in pair)])
    return Sheet(["", *header], rows, OTHER_SIGNALS)


def _statistics(study: Study, methods: Iterable[str], studies: Studies) -> dict[str, Values]:
    results = studies[study.name]
    return {method: vars(results.summary_of(results.by_method[method])) for method in methods}


def _median_runs(studies: Studies) -> dict[str, Values]:
    results = studies[ONE.name]
    medians = {method: results.median_run(results.by_method[method]).outcome for method in METHODS}
    return {method: outcome.metrics | outcome.parameters for method, outcome in medians.items()}


def _of_table_3(studies: Studies) -> list[Claim]:
    ours, friedman = _statistics(ONE, METHODS, studies), of_results(studies[ONE.name]).compare().friedman
    order, p = ", ".join(sorted(ours, key=lambda m: -ours[m]["mean"])), friedman.p if friedman else 1
    return [
        finding("The optimisers' order", "de, pso, ga", order, "by mean SNR"),
        finding("The steadiest optimiser", "de", min(ours, key=lambda m: ours[m]["std"]), "by s.d."),
        finding("Their difference", "significant", _significance(p), f"Friedman's p = {p:.3g}; the paper has 2.46e-13"),
    ]


def _of_table_4(studies: Studies) -> list[Claim]:
    ours = _median_runs(studies)
    return [
        finding("The highest SNR", "de", max(ours, key=lambda m: ours[m]["snr_shifted"]), "of the median runs"),
        finding("The lowest sMAPE", "de", min(ours, key=lambda m: ours[m]["smape_shifted"]), "of the median runs"),
        finding("The shortest filter", "de", min(ours, key=lambda m: ours[m]["filter_size"]), "of the median runs"),
    ]


def _of_table_5(studies: Studies) -> list[Claim]:
    results = studies[TWO.name]
    ours, (pair,) = {method: column(results, method) for method in TABLE_5}, of_results(results).compare().pairs
    gains = np.subtract(ours["de"], ours["grid"])
    paired = f"but the scores are pairs: DE wins {(gains > 0).sum()} of {len(gains)}, p = {pair.p_signed_rank:.3g}"
    return [
        *(figure(f"Mean SNR of {m}", mean, ours[m], True, std / 10**0.5) for m, (mean, std) in TABLE_5.items()),
        figure("DE's gain over the grid", TABLE_5["de"][0] - TABLE_5["grid"][0], list(gains), True),
        finding(
            "That gain",
            "not significant",
            _significance(pair.p_rank_sum),
            f"rank-sum p = {pair.p_rank_sum:.3g}; {paired}",
        ),
    ]


def _table_3(studies: Studies) -> Sheet:
    return _side_by_side(TABLE_3, _statistics(ONE, METHODS, studies))


def _table_4(studies: Studies) -> Sheet:
    return _side_by_side(TABLE_4, _median_runs(studies))


def _table_5(studies: Studies) -> Sheet:
    paper = dict(zip(("mean", "std"), zip(*TABLE_5.values(), strict=True), strict=True))
    return _side_by_side(paper, _statistics(TWO, TABLE_5, studies))


ITEMS = (
    Item("bsa-table-3", "GA, DE and PSO over 30 runs", (ONE,), _of_table_3, _table_3),
    Item("bsa-table-4", "The median run of each optimiser", (ONE,), _of_table_4, _table_4),
    Item("bsa-table-5", "The grid against DE on ten signals", (TWO,), _of_table_5, _table_5),
    Item("bsa-figure-1", "The eleven signals", (ONE, TWO)),
    Item("bsa-figure-2", "Convergence, and the best reconstructions", (ONE,)),
    Item("bsa-figure-3", "The grid's and DE's reconstructions", (TWO,)),
)
