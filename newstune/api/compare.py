"""The `compare` function, which scores several searches or models on the same documents."""

import os
from dataclasses import replace
from typing import Literal

from newstune.api.evaluate import list_warnings, load_evaluator
from newstune.api.model_uri import Location, resolve_local_path
from newstune.api.outer_fold_entry import build_outer_folds_entry
from newstune.api.weight_entries import (
    build_problems_entry,
    compute_pipeline_seed_counts,
    find_fixed_stages,
)
from newstune.core.config import RawContent, flatten_dict
from newstune.core.errors import InputError
from newstune.core.tables import format_mean_std
from newstune.corpus.loader import CorpusLike
from newstune.corpus.splits import normalize_split_name
from newstune.inspection.comparison import ComparisonEntry, ComparisonResult, compare_entries
from newstune.inspection.evaluators import ModelEvaluator, PipelineEvaluator
from newstune.inspection.seed_counts import SEED_COUNTS_FILENAME, read_seed_counts
from newstune.search.storage.filenames import MODEL_DIRECTORY, STATE_FILE
from newstune.search.storage.reader import SearchReader

_IGNORED_SETTINGS = ("format_version", "defaults", "models", "fixed", "start_from")


def compare(
    *systems: Location,
    corpus: CorpusLike | None = None,
    split: str | None = None,
    mentions: Literal["gold", "predicted"] | None = None,
) -> ComparisonResult:
    """Score two or more searches or models on the same documents, each against the first.

    Searches that have several seeds on those documents are compared by their means over the seeds,
    which gives a verdict on their configs. Anything else is compared as a single trained model,
    without such a verdict.

    Args:
        *systems: Search directories, model directories or `runs:/ID/model` URIs. The first is the
            baseline.
        corpus: The corpus to score on. By default the systems' own corpus, which must then be the
            same for all.
        split: The split to score on. By default the validation split if there is one, otherwise as
            for `evaluate`.
        mentions: Whether pipelines resolve `gold` or `predicted` mentions. By default, each uses
            the setting of its search.

    Returns:
        The verdict, the scores, their differences with 95% confidence intervals, and the settings
        that differ. `print` shows them as tables.

    Raises:
        InputError: If there are fewer than two systems, one is given twice, a search has no
            exported winner, or the systems' tasks or documents differ.
    """
    names = [os.fspath(system) for system in systems]
    if len(set(names)) < max(len(names), 2):
        raise InputError(f"compare needs two or more different searches or models, got {names}")
    return compare_entries([_build_entry(name, corpus, split, mentions) for name in names])


def _build_entry(
    name: str, corpus: CorpusLike | None, split: str | None, mentions: str | None
) -> ComparisonEntry:
    """Load and score the search or model at `name`."""
    directory = resolve_local_path(name)
    search = SearchReader(directory) if (directory / STATE_FILE).is_file() else None
    if search and not _has_exported_winner(search):
        raise InputError(f"{name} has no exported winner yet. Check it with `newstune status`.")

    if search and search.settings.get("problems"):
        if corpus is not None:
            raise InputError(
                f"{name} is a search on a problems file: it has weights but no models, so it "
                "cannot score a corpus. Omit --corpus."
            )
        entry = build_problems_entry(name, search, split)
    elif search and search.summary.get("chosen_by_fold") and corpus is None:
        entry = build_outer_folds_entry(name, search)
    else:
        evaluator = load_evaluator(
            directory, corpus, split, {"mentions": mentions}, prefers_validation=True
        )
        entry = _build_model_entry(name, evaluator)
        if isinstance(evaluator, ModelEvaluator):
            seed_counts = read_seed_counts(directory / SEED_COUNTS_FILENAME, entry.document_counts)
            entry = replace(entry, seed_counts=seed_counts)
        elif search and corpus is None:
            entry = _add_pipeline_seed_counts(entry, search, evaluator)
    if search is None:
        return entry
    notes = entry.notes + ([] if entry.seed_counts else _describe_seed_scores(search))
    is_nested = bool(search.summary.get("chosen_by_fold"))
    if corpus is None and normalize_split_name(str(split or "dev")) == "dev" and not is_nested:
        notes.append(
            "its settings were selected on these documents, which favours the larger search."
        )
    return replace(
        entry,
        settings=entry.settings | _flatten_search_settings(search),
        notes=notes,
    )


def _has_exported_winner(search: SearchReader) -> bool:
    has_model = (search.directory / MODEL_DIRECTORY).is_dir()
    return bool(search.summary) and (search.kind == "weights" or has_model)


def _build_model_entry(name: str, evaluator: ModelEvaluator | PipelineEvaluator) -> ComparisonEntry:
    return ComparisonEntry(
        name=name,
        dataset_name=evaluator.dataset_name,
        document_counts=evaluator.compute_document_counts(),
        settings=flatten_dict(evaluator.get_settings()),
        metric=evaluator.metric,
        notes=list_warnings(evaluator),
    )


def _add_pipeline_seed_counts(
    entry: ComparisonEntry, search: SearchReader, evaluator: PipelineEvaluator
) -> ComparisonEntry:
    if search.has_changed_stages():
        return entry  # an extension of `search all` changed a stage after the export
    weight_search = search.open_stages().get("weights", search)
    return replace(
        entry,
        metric=weight_search.summary["objective"],
        seed_counts=compute_pipeline_seed_counts(weight_search, evaluator),
        fixed_stages=find_fixed_stages(weight_search),
    )


def _flatten_search_settings(search: SearchReader) -> RawContent:
    """Return the search's settings, except those that the winner's config already shows."""
    compared_settings = {
        key: value for key, value in search.settings.items() if key not in _IGNORED_SETTINGS
    }
    return flatten_dict(compared_settings, "search.")


def _describe_seed_scores(search: SearchReader) -> list[str]:
    """Return a note on the mean score over all seeds, since only the first seed is exported."""
    summary = search.summary
    metric = summary.get("metric") or summary.get("objective")
    for split, stds in summary.get("spread", {}).items():
        if metric and stds and normalize_split_name(split) == "dev":
            score = format_mean_std(summary["scores"][split][metric], stds[metric])
            return [
                "this is its first seed. "
                f"Over its seeds, the search had {metric} {score} on {split}."
            ]
    return []
