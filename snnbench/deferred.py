"""Libraries that load on first use. Each takes a third of a second or more, and many commands never need them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["load_all", "pd", "scipy_stats"]
_MODULES = "pandas", "scipy.stats"


class _Deferred:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # pickling and introspection ask for these
            raise AttributeError(name)
        return getattr(import_module(self._module), name)


def load_all() -> None:
    for module in _MODULES:
        import_module(module)


if TYPE_CHECKING:
    import pandas as pd
    from scipy import stats as scipy_stats
else:
    pd, scipy_stats = map(_Deferred, _MODULES)
