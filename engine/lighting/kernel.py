"""Compiles a loop over pixels, once for each installation."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Not all of fastmath: the sky's depth is infinite.
NUMBA_OPTIONS: dict[str, Any] = {"fastmath": {"arcp", "contract"}, "error_model": "numpy"}


def compile_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return njit(cache=True, **NUMBA_OPTIONS)(function)
    except RuntimeError:  # no writable cache directory, as under `docker --user`
        return njit(**NUMBA_OPTIONS)(function)
