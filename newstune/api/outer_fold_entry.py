"""The comparison entry of a search with nested cross-validation, from its held-out outer folds."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from newstune.core.config import flatten_dict, get_section
from newstune.inspection.comparison import ComparisonEntry
from newstune.inspection.document_counts import (
    DocumentCounts,
    build_pair_scorer,
    select_compared_pair_scores,
)
from newstune.inspection.seed_counts import SeedCounts
from newstune.metrics.coreference import build_f1_report
from newstune.search.storage.filenames import BEST_CONFIG_FILE, OUTER_FOLDS_FILE
from newstune.search.storage.reader import SearchReader
from newstune.storage.migrations.runner import read_and_migrate


def build_outer_folds_entry(name: str, search: SearchReader) -> ComparisonEntry:
    """Build the entry from the counts that `search` stored for its outer folds.

    The exported model cannot be scored, since it was trained on every document.
    """
    entry = _build_entry_from_summary(name, search)
    path = search.directory / OUTER_FOLDS_FILE
    if not path.is_file():
        return entry
    with np.load(path) as arrays:
        confusions = arrays["confusions"].astype(float)
        document_counts = replace(
            entry.document_counts,
            groups=arrays["groups"].tolist(),
            counts=confusions,
            scorer=build_pair_scorer(confusions),
        )
        seed_counts = None
        if "seeds" in arrays:
            seed_counts = SeedCounts(arrays["seeds"].tolist(), arrays["by_seed"].astype(float))
    return replace(
        entry,
        document_counts=document_counts,
        seed_counts=seed_counts,
        notes=[],
        stored_scores=None,
    )


def _build_entry_from_summary(name: str, search: SearchReader) -> ComparisonEntry:
    """Build an entry with scores but no counts, which is all that an earlier release stored."""
    recipe = read_and_migrate(search.directory / BEST_CONFIG_FILE)
    corpus_hash = str(search.input_hashes["corpus_hash"])
    return ComparisonEntry(
        name=name,
        dataset_name=f"the outer folds of {Path(search.summary['corpus']).name}",
        document_counts=DocumentCounts("pairs", [corpus_hash], [], np.zeros(0), build_f1_report),
        settings=flatten_dict(get_section(recipe, "config")) | {"seeds": recipe.get("seeds")},
        metric=search.summary["metric"],
        notes=["an earlier release stored no per-document counts, so there is no interval."],
        stored_scores=select_compared_pair_scores(search.summary["scores"]["test"]),
    )
