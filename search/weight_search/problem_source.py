"""The protocol for the source of a weight search's problems, and the source that reads a file."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Protocol

from newstune.core.chains import has_coreference
from newstune.core.errors import InputError
from newstune.core.registry import PluginRequirements
from newstune.corpus.event_types import TypeSet
from newstune.corpus.splits import normalize_split_name
from newstune.ilp.problem import Problem, read_problems
from newstune.ilp.solver import Solver
from newstune.ilp.weights import Weights
from newstune.inspection.chain_errors import ChainErrors
from newstune.inspection.error_report import ErrorAnalysis
from newstune.inspection.term_ablation import solve_and_align_problem
from newstune.metrics.matching import MatchRule
from newstune.pipeline.corpus_checks import describe_leakage
from newstune.pipeline.postprocessing import PostprocessingConfig
from newstune.pipeline.recipe import Recipe, WeightsRecipe
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.storage.state import InputHashes
from newstune.search.weight_search.legacy import list_unhashed_keys
from newstune.search.weight_search.postprocessing import RawProblems, postprocess_problems
from newstune.search.weight_search.problem_masks import (
    get_validation_splits,
    select_first_problems,
    select_splits,
)
from newstune.search.weight_search.splits import DEFAULT_SPLIT, SplitAssignment

_MIN_DISTINCT_SCORES = 6  # with fewer, two problems can be equal by chance


class ResultExporter(Protocol):
    """Applies the result of a weight search to the documents of its source."""

    def write_export(
        self,
        directory: Path,
        weights: Weights,
        postprocessing: PostprocessingConfig,
        solver: Solver,
    ) -> tuple[Recipe, list[str]]:
        """Write the files that are specific to this source.

        Args:
            directory: The staging directory of the export.

        Returns:
            The content of `best.yaml`, and the names of the files written.
        """

    def analyze_errors(
        self, weights: Weights, postprocessing: PostprocessingConfig, solver: Solver
    ) -> ErrorAnalysis:
        """Return the errors of the first seed's models on the validation documents."""


@dataclass(frozen=True)
class PreparedProblems:
    """The result of `ProblemSource.prepare_problems`.

    Attributes:
        raw_problems: The problems of all scored documents, before postprocessing.
        overlaps: By stage, the ids of the scored documents that its model was trained on.
    """

    raw_problems: RawProblems
    exporter: ResultExporter
    overlaps: dict[str, list[str]] = field(default_factory=dict)


class ProblemSource(Protocol):
    """Provides the problems of a weight search. Its constructor only validates the input.

    Attributes:
        name: The corpus name or the file path.
        inputs: The hashes that must match for a search to resume.
        types: The event types that are scored.
        plugins: The plugins that its models require.
        warnings: Warnings about the documents, for every output that shows a score.
    """

    name: str
    splits: SplitAssignment
    inputs: InputHashes
    types: TypeSet
    plugins: PluginRequirements
    warnings: list[str]

    def prepare_problems(self) -> PreparedProblems:
        """Return the problems, after training any models that are needed to score them."""


class FileSource:
    """A `ProblemSource` that reads the file `settings.problems`.

    Raises:
        InputError: If a scored problem lacks gold chains, or only some problems have a split.
    """

    def __init__(self, settings: WeightSearchConfig) -> None:
        path = Path(str(settings.problems)).expanduser()
        problems = read_problems(path)
        self._match = settings.match
        self.name = str(path.resolve())
        self.inputs = InputHashes(corpus_hash=_hash_problems(problems))
        self.types: TypeSet = "all"
        self.plugins: PluginRequirements = {}

        problems = _assign_default_split(problems, path)
        split_names = {
            normalize_split_name(str(problem.split)): str(problem.split) for problem in problems
        }
        self.splits = SplitAssignment.from_settings(settings, list(split_names.values()), str(path))
        self.scored_problems = select_splits(problems, self.splits.scored)

        for problem in self.scored_problems:
            if problem.gold is None:
                raise InputError(
                    f"{path}: {problem.id} has no `gold`, which a search needs to score it"
                )
            if settings.match == "type" and problem.gold_by_type is None:
                raise InputError(f"{path}: --match type needs `gold_by_type` in every problem")
        self.warnings = _describe_leakage(self.scored_problems, self.splits)

    def require_coreference(self) -> None:
        """Raise `InputError` if a tuning part has no gold chain."""
        for part in self.splits.parts:
            problems = select_splits(self.scored_problems, part)
            if not any(has_coreference(_list_gold_chain_ids(problem)) for problem in problems):
                raise InputError(
                    f"{self.name}: no two mentions corefer in {'+'.join(part)}, but tuning needs a "
                    "chain of two or more. Give the mentions of one event the same `gold` value."
                )

    def prepare_problems(self) -> PreparedProblems:
        exporter = _FileExporter(self.name, self.scored_problems, self.splits, self._match)
        return PreparedProblems(RawProblems(self.scored_problems), exporter)


@dataclass(frozen=True)
class _FileExporter:
    """The `ResultExporter` of a problems file. It has no models, so it writes no files."""

    path: str
    problems: Sequence[Problem]
    splits: SplitAssignment
    match: MatchRule

    def write_export(
        self,
        directory: Path,
        weights: Weights,
        postprocessing: PostprocessingConfig,
        solver: Solver,
    ) -> tuple[Recipe, list[str]]:
        recipe = WeightsRecipe(
            problems=self.path,
            plugins=weights.terms.get_required_plugins(),
            weights=weights,
            link_threshold=postprocessing.link_threshold,
        )
        return recipe, []

    def analyze_errors(
        self, weights: Weights, postprocessing: PostprocessingConfig, solver: Solver
    ) -> ErrorAnalysis:
        splits = get_validation_splits(self.splits.tuning)
        first_problems = select_first_problems(select_splits(self.problems, splits))
        problems = postprocess_problems(first_problems, postprocessing, self.match)
        linked = [solve_and_align_problem(problem, weights, solver) for problem in problems]
        return ErrorAnalysis(" and ".join(splits), ChainErrors(linked))


def _list_gold_chain_ids(problem: Problem) -> list[Hashable]:
    """Return the chain id of each gold mention, including those that were not detected."""
    chain_ids = [*(problem.gold or ()), *problem.gold_missed]
    return [chain_id for chain_id in chain_ids if chain_id is not None]


def _describe_leakage(problems: Sequence[Problem], splits: SplitAssignment) -> list[str]:
    """Return warnings about copies of tuning problems, which are detected by their pair scores."""

    def get_scores_by_id(names: Sequence[str]) -> dict[str, tuple[float, ...]]:
        return {
            problem.id: tuple(chain.from_iterable(problem.scores))
            for problem in select_first_problems(select_splits(problems, names))
        }

    tuning_scores = set(get_scores_by_id(splits.tuning).values())
    warnings = []
    for split in splits.reported:
        leaked_ids = [
            problem_id
            for problem_id, scores in get_scores_by_id([split]).items()
            if scores in tuning_scores and len(set(scores)) >= _MIN_DISTINCT_SCORES
        ]
        warnings += describe_leakage(leaked_ids, split, " or ".join(splits.tuning))
    return warnings


def _assign_default_split(problems: list[Problem], path: Path) -> list[Problem]:
    unassigned = [problem for problem in problems if not problem.split]
    if not unassigned:
        return problems
    if len(unassigned) < len(problems):
        raise InputError(
            f"{path}: {unassigned[0].id} has no split, but others do. Set `split` in all problems "
            "or in none."
        )
    return [problem.model_copy(update={"split": DEFAULT_SPLIT}) for problem in problems]


def _hash_problems(problems: Sequence[Problem]) -> str:
    digest = hashlib.sha256()
    for problem in problems:
        digest.update(problem.model_dump_json(exclude=list_unhashed_keys(problem)).encode())
    return digest.hexdigest()
