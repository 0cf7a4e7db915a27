"""Numba decorators for the exact solver.

The solver uses explicit loops, which compile much faster than NumPy's advanced indexing.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Final, cast

import numpy as np
from numba import njit

import newstune.ilp
from newstune.storage.numba_private import NO_REFERENCE_COUNTING, enable_disk_cache

# Numba specializes a function for each literal argument. These casts prevent that.
to_int64: Final = cast(type[int], np.int64)
to_bool: Final = cast(type[bool], np.bool_)

_SOURCE_PATHS: Final = sorted(Path(newstune.ilp.__file__).parent.rglob("*.py"))
_DIGEST: Final = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCE_PATHS))).hexdigest()


def jit_cached[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a function that is called from Python, and cache its machine code on disk."""
    dispatcher: Function = njit(function, no_cfunc_wrapper=True)  # type: ignore[call-overload]
    # Numba's default cache key does not cover callees that are defined in other files.
    enable_disk_cache(dispatcher, _DIGEST)
    return dispatcher


def jit_internal[Function: Callable[..., object]](function: Function, **options: bool) -> Function:
    """Compile a function that only compiled code calls. Omitting wrappers saves compile time."""
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    dispatcher: Function = njit(function, **options)  # type: ignore[call-overload]
    return dispatcher


def jit_no_alloc[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a function of an inner loop. The function must not allocate.

    Reference counting is disabled: for a named tuple's arrays, at each call, it would take as long
    as the function itself.
    """
    return jit_internal(function, forceinline=True, **NO_REFERENCE_COUNTING)


def jit_inline[Function: Callable[..., object]](function: Function) -> Function:
    """Inline a function into its callers. Unlike with `jit_no_alloc`, it may return a slice."""
    dispatcher: Function = njit(function, inline="always")
    return dispatcher
