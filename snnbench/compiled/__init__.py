"""What the numba kernels share. A kernel calls only its own file and this package."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

_SHARED = hashlib.sha256(b"".join(p.read_bytes() for p in sorted(Path(__file__).parent.glob("*.py")))).hexdigest()[:8]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, serially, and keep the machine code on disk where there is a place for it."""
    # numba notices changes to the kernel's own file only. Its cache is named after the function, so this
    # suffix makes a change to this package count too.
    function.__qualname__ += f"_{_SHARED}"
    try:
        return numba.njit(cache=True, error_model="numpy")(function)
    except RuntimeError:  # no writable cache folder
        return numba.njit(error_model="numpy")(function)
