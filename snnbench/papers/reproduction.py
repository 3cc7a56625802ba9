"""Plans the experiments behind some of the papers' tables and figures, and judges their claims."""

from collections import Counter
from dataclasses import dataclass

from snnbench.errors import InputError, unknown
from snnbench.papers import ITEMS
from snnbench.papers.claims import Claim, Item, Sheet
from snnbench.runner.plan import Plan
from snnbench.runner.results import Results


@dataclass(frozen=True)
class Reproduced:
    item: Item
    studies: dict[str, Results]  # those that could run
    claims: list[Claim]
    sheet: Sheet | None


def items_named(name: str) -> list[Item]:
    """One table or figure, a paper's, or all."""
    items = [item for item in ITEMS.values() if name in ("all", item.name, item.name.partition("-")[0])]
    if not items:
        raise unknown("table or figure", name, [*ITEMS, "bsa", "abfo", "all"])
    return items


def plan_studies(items: list[Item], quick: bool, seed: int | None) -> tuple[dict[str, Plan], list[str]]:
    """The studies that can run here, and why the others cannot."""
    plans = {}
    causes: dict[str, list[str]] = {}
    for study in dict.fromkeys(study for item in items for study in item.studies):
        try:
            plans[study.name] = study.plan(quick, seed)
        except InputError as error:
            causes.setdefault(str(error).rpartition(".yaml: ")[2], []).append(study.name)
    missing = [f"Left out {', '.join(names)}: {cause}" for cause, names in causes.items()]
    if not plans:
        raise InputError("\n".join(missing))
    return plans, missing


def judge(items: list[Item], studies: dict[str, Results]) -> list[Reproduced]:
    """The items of which any study has run."""
    found = []
    for item in items:
        if own := {study.name: studies[study.name] for study in item.studies if study.name in studies}:
            found.append(Reproduced(item, own, item.claims(own), item.sheet(own) if item.sheet else None))
    return found


def verdict_counts(found: list[Reproduced]) -> Counter[str]:
    return Counter(claim.verdict for one in found for claim in one.claims)
