"""The built-in exact solver: column generation and set partitioning, compiled with Numba."""
