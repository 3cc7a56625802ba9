"""The two papers' tables and figures: the experiments behind each, and our results beside theirs."""

from snnbench.papers import abfo, bsa
from snnbench.papers.claims import Item

ITEMS: dict[str, Item] = {item.name: item for item in (*bsa.ITEMS, *abfo.ITEMS)}
