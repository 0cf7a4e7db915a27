"""Per-document counts of each seed of a config, and the file that stores them."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import numpy as np

from newstune.core.array_types import Floats
from newstune.inspection.document_counts import DocumentCounts

SEED_COUNTS_FILENAME: Final = "seed-counts.npz"


@dataclass(frozen=True)
class SeedCounts:
    """The counts of several seeds, as [document, seed, ...] in `DocumentCounts` order."""

    seeds: list[int]
    counts: Floats


def stack_seed_counts(counts_by_seed: Sequence[DocumentCounts]) -> Floats:
    """Stack each seed's counts on the same documents into [document, seed, ...]."""
    return np.stack([document_counts.counts for document_counts in counts_by_seed], axis=1)


def write_seed_counts(
    path: Path, seeds: Sequence[int], counts_by_split: Iterable[Sequence[DocumentCounts]]
) -> None:
    """Write the counts of each split. Within a split, they must be in the order of `seeds`."""
    arrays: dict[str, Any] = {
        _hash_documents(counts_by_seed[0]): stack_seed_counts(counts_by_seed)
        for counts_by_seed in counts_by_split
    }
    np.savez_compressed(path, seeds=seeds, **arrays)


def read_seed_counts(path: Path, document_counts: DocumentCounts) -> SeedCounts | None:
    """Return the stored counts on exactly the documents of `document_counts`, or None."""
    if not path.is_file():
        return None
    array_key = _hash_documents(document_counts)
    with np.load(path) as arrays:
        return (
            SeedCounts(arrays["seeds"].tolist(), arrays[array_key]) if array_key in arrays else None
        )


def _hash_documents(document_counts: DocumentCounts) -> str:
    return hashlib.sha256("".join(document_counts.keys).encode()).hexdigest()
