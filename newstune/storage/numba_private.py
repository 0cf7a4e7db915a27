"""Every use of Numba's private API: a disk cache for read-only installs, and a compiler option.

Check this module before raising the upper bound on `numba` in `pyproject.toml`.
"""

from contextlib import suppress
from typing import Any, Final

from numba.core import caching

from newstune.core.cache_directories import create_private_directory, get_fallback_directory
from newstune.core.file_io import get_cache_directory

NO_REFERENCE_COUNTING: Final = {"_nrt": False}
"""Options of `njit` that disable Numba's memory management. The function must not allocate."""


class _OwnerOnlyLocator(caching.UserWideCacheLocator):
    """Locates a cache that no other user can write, since Numba unpickles and runs its content."""

    @classmethod
    def from_function(cls, py_func: object, py_file: str) -> Any:
        directory = get_cache_directory() / "numba"
        if not create_private_directory(directory):
            fallback_directory = get_fallback_directory()
            if fallback_directory is None:
                return None
            directory = fallback_directory / "numba"
        locator: Any = cls(py_func, py_file)
        locator._cache_path = str(directory / locator.get_suitable_cache_subpath(py_file))
        return locator


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = [
        caching.UserProvidedCacheLocator,
        caching.InTreeCacheLocator,
        _OwnerOnlyLocator,
    ]


class _Cache(caching.FunctionCache):
    _impl_class = _CacheImpl

    def __init__(self, function: object, extra_key: str) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        self._extra_key = extra_key

    def _index_key(self, sig: object, codegen: object) -> tuple[object, ...]:
        return (*super()._index_key(sig, codegen), self._extra_key)  # type: ignore[no-untyped-call]

    def save_overload(self, sig: object, data: object) -> None:
        with suppress(OSError):  # a full disk costs only another compilation
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


def enable_disk_cache(dispatcher: Any, extra_key: str = "") -> None:
    """Do what `njit(cache=True)` does, but never fail for lack of a writable directory.

    Args:
        dispatcher: The result of `njit`.
        extra_key: Cached code is used only if it was stored with the same value.
    """
    with suppress(RuntimeError):  # no locator has a directory, so each process compiles
        dispatcher._cache = _Cache(dispatcher.py_func, extra_key)
