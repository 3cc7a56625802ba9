"""Libraries that load on first use. Together they take a third of a second, and many commands never need them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["load_all", "pd", "special"]
_MODULES = "pandas", "scipy.special"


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
    from scipy import special
else:
    pd, special = map(_Deferred, _MODULES)
