"""Comparison entries for weight searches, with their problems solved for each model seed."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from newstune.core.array_types import Floats
from newstune.core.config import flatten_dict, get_section
from newstune.core.errors import InputError
from newstune.ilp.problem import Problem, read_problems
from newstune.ilp.rescaling import LinkRule
from newstune.ilp.weights import Weights
from newstune.inspection.comparison import ComparisonEntry
from newstune.inspection.document_counts import DocumentCounts
from newstune.inspection.evaluators import PipelineEvaluator, compute_chain_counts
from newstune.inspection.seed_counts import SeedCounts
from newstune.metrics.coreference import build_f1_report
from newstune.metrics.matching import MatchRule
from newstune.pipeline.postprocessing import PostprocessingConfig
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.storage.filenames import BEST_CONFIG_FILE, STATE_FILE
from newstune.search.storage.reader import SearchReader
from newstune.search.weight_search.corpus_source import REPLICATES_FILE
from newstune.search.weight_search.problem_masks import (
    get_seed_masks,
    get_split_mask,
    get_validation_splits,
    select_first_problems,
)
from newstune.search.weight_search.problem_source import FileSource
from newstune.search.weight_search.selection import get_group_id
from newstune.storage.migrations.runner import read_and_migrate


def build_problems_entry(name: str, search: SearchReader, split: str | None) -> ComparisonEntry:
    """Build the comparison entry of a weight search on a problems file.

    Such a file has no text, so a document is identified by its id and its gold chain sizes.

    Raises:
        InputError: If the file has changed since the search, or has no scored `split`.
    """
    settings = WeightSearchConfig.load(search.directory / STATE_FILE, {})
    source = FileSource(settings)
    if source.inputs.corpus_hash != search.input_hashes["corpus_hash"]:
        raise InputError(f"{source.name} has changed since the search in {name} read it")
    splits = [str(split)] if split else get_validation_splits(source.splits.tuning)
    link_threshold = LinkRule.parse_known_fields(search.summary, name).link_threshold
    postprocessing = PostprocessingConfig(link_threshold=link_threshold)
    split_problems = compress(
        source.scored_problems, get_split_mask(source.scored_problems, splits)
    )
    replicates = list(map(postprocessing.calibrate_problem, split_problems))
    if not replicates:
        raise InputError(f"{name} has scored no split {split!r}. Choose another --split.")

    problems = sorted(select_first_problems(replicates), key=_build_problem_key)
    weights = Weights.parse(search.summary["weights"], name)
    document_counts = DocumentCounts(
        task=f"{settings.match}-matched chains of a problems file",
        keys=list(map(_build_problem_key, problems)),
        groups=list(map(get_group_id, problems)),
        counts=compute_chain_counts(problems, weights, settings.match),
        scorer=build_f1_report,
    )
    document_ids = [problem.id for problem in problems]
    return ComparisonEntry(
        name=name,
        dataset_name=", ".join([Path(source.name).name, *splits]),
        document_counts=document_counts,
        settings=flatten_dict(weights.dump(), "weights.") | {"link_threshold": link_threshold},
        metric=settings.objective,
        notes=search.summary.get("corpus_warnings", []),
        seed_counts=_compute_seed_counts(replicates, document_ids, weights, settings.match),
    )


def _build_problem_key(problem: Problem) -> str:
    gold = [*(problem.gold or []), *problem.gold_missed]
    chains = [str(chain) for chain in gold if chain is not None]
    return repr((problem.id, sorted(np.unique_counts(chains).counts.tolist())))


def compute_pipeline_seed_counts(
    search: SearchReader, evaluator: PipelineEvaluator
) -> SeedCounts | None:
    """Return each seed's counts on the evaluator's documents, or None if not all are stored."""
    path = search.directory / REPLICATES_FILE
    if not path.is_file() or search.summary["mentions"] != evaluator.scoring.mentions:
        return None
    document_ids = evaluator.get_sorted_document_ids()
    scored_ids = set(document_ids)
    replicates = [problem for problem in read_problems(path) if problem.id in scored_ids]
    return _compute_seed_counts(
        replicates, document_ids, evaluator.pipeline.weights, evaluator.scoring.match
    )


def find_fixed_stages(search: SearchReader) -> list[str]:
    """Return the stages that come from outside the weight search, and so are equal in all seeds."""
    config = get_section(read_and_migrate(search.directory / BEST_CONFIG_FILE), "config")
    return [stage for stage in ("profiler", "pairs") if config.get(f"{stage}_from")]


def _compute_seed_counts(
    replicates: Sequence[Problem], document_ids: Sequence[str], weights: Weights, match: MatchRule
) -> SeedCounts | None:
    """Solve each seed's problems in `document_ids` order. Return None if a seed lacks any."""
    counts: dict[int, Floats] = {}
    for seed, seed_mask in get_seed_masks(replicates).items():
        problems = {problem.id: problem for problem in compress(replicates, seed_mask)}
        if seed is None or problems.keys() != set(document_ids):
            return None
        counts[seed] = compute_chain_counts(
            [problems[document_id] for document_id in document_ids], weights, match
        )
    return SeedCounts(list(counts), np.stack(list(counts.values()), axis=1))
