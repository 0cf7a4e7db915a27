"""Asserting a bound on the memory that Python and NumPy allocate."""

import tracemalloc
from contextlib import contextmanager


@contextmanager
def assert_peak_memory_below(max_bytes):
    tracemalloc.start()
    try:
        yield
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < max_bytes, f"allocated {peak_bytes:,} bytes"
