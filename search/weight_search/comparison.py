"""Comparison of the selected weights with the baselines and ablations, with 95% intervals."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress

import numpy as np

from newstune.core.array_types import Bools, Floats
from newstune.core.progress import Progress
from newstune.ilp.baselines import cluster_by_lemma
from newstune.ilp.problem import Problem
from newstune.ilp.solver import Solver
from newstune.metrics.coreference import (
    COUNT_VECTOR_SIZE,
    METRICS,
    build_f1_report,
    build_score_report,
)
from newstune.metrics.intervals import Estimate, add_seed_variance, estimate_difference
from newstune.pipeline.postprocessing import PostprocessingConfig
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.weight_search.context import CrossValidationData
from newstune.search.weight_search.evaluator import TuningMetric, WeightEvaluator
from newstune.search.weight_search.link_threshold import to_link_threshold
from newstune.search.weight_search.postprocessing import RawProblems
from newstune.search.weight_search.problem_masks import get_seed_masks, get_split_mask
from newstune.search.weight_search.selection import get_group_id
from newstune.search.weight_search.summary import (
    FOUND_WEIGHTS_ROW,
    SystemComparison,
    SystemScores,
)
from newstune.search.weight_search.systems import LinkingSystem

type SystemCounts = dict[str, Floats]
"""Maps a system's name to its [document, count] metric counts."""


@dataclass(frozen=True)
class FittedSystems:
    """The postprocessing, weights and link thresholds fitted on a set of tuning documents.

    Attributes:
        offsets: The log odds of each system's link threshold.
    """

    postprocessing: PostprocessingConfig
    systems: dict[str, LinkingSystem]
    offsets: dict[str, float]

    def get_link_threshold(self, name: str) -> float:
        return to_link_threshold(self.offsets[name])

    def get_postprocessing(self, name: str) -> PostprocessingConfig:
        """Return the postprocessing config with the link threshold of the system `name`."""
        link_threshold = self.get_link_threshold(name)
        return self.postprocessing.model_copy(update={"link_threshold": link_threshold})


class SystemComparer:
    """Compares fitted systems on any of `raw_problems`, with the full effort of `solver`."""

    def __init__(
        self, settings: WeightSearchConfig, raw_problems: RawProblems, solver: Solver
    ) -> None:
        self._settings = settings
        self._raw_problems = raw_problems
        self._solver = solver
        self._has_lemmas = all(problem.lemmas is not None for problem in raw_problems.problems)

    def compare_on_splits(
        self, fitted: FittedSystems, splits: Sequence[str]
    ) -> dict[str, SystemComparison]:
        """Return the comparison on each split, averaged over the model seeds.

        Args:
            splits: The held-out splits must be last. They are solved first, before the solver's
                deadline.
        """
        comparisons = {}
        with Progress("Comparing with the baselines", len(splits)) as progress:
            for split in reversed(splits):
                comparisons[split] = self._compare_on_split(fitted, split)
                progress.advance()
        return {split: comparisons[split] for split in splits}

    def cross_validate(
        self, fitted_by_fold: Sequence[FittedSystems], data: CrossValidationData, is_tuning: Bools
    ) -> SystemComparison | None:
        """Compare on the tuning documents, scoring each fold with the systems fitted without it.

        Args:
            is_tuning: Mask of the documents of `data` among the raw problems.

        Returns:
            The comparison, or None if `fitted_by_fold` is empty.
        """
        if not fitted_by_fold:
            return None
        counts: SystemCounts = defaultdict(lambda: np.zeros((len(data.folds), COUNT_VECTOR_SIZE)))
        with Progress("Cross-validating", len(fitted_by_fold)) as progress:
            for fold, fitted in enumerate(fitted_by_fold):
                in_fold = data.folds == fold
                problem_mask = np.zeros_like(is_tuning)
                problem_mask[is_tuning] = in_fold
                for name, fold_counts in self._compute_counts(fitted, problem_mask).items():
                    counts[name][in_fold] = fold_counts
                progress.advance()
        problems, tuning_metric = data.overall.problems, data.overall.tuning_metric
        return _build_comparison(counts, problems, tuning_metric, fitted_by_fold)

    def _compare_on_split(self, fitted: FittedSystems, split: str) -> SystemComparison:
        problem_mask = get_split_mask(self._raw_problems.problems, [split])
        problems = list(compress(self._raw_problems.problems, problem_mask))
        counts = self._compute_counts(fitted, problem_mask)
        seed_masks = get_seed_masks(problems)
        tuning_metric = TuningMetric(self._settings.objective, np.array(list(seed_masks.values())))
        comparison = _build_comparison(counts, problems, tuning_metric, [fitted])
        scores_by_seed = {
            str(seed): build_f1_report(counts[FOUND_WEIGHTS_ROW][seed_mask].sum(0))
            for seed, seed_mask in seed_masks.items()
            if seed is not None
        }
        return comparison.model_copy(update={"by_seed": scores_by_seed})

    def _compute_counts(self, fitted: FittedSystems, problem_mask: Bools) -> SystemCounts:
        """Solve each system on exactly the pair scores that its export would pass to the ILP."""
        match, terms = self._settings.match, self._settings.space.terms

        @cache
        def build_evaluator(postprocessing: PostprocessingConfig) -> WeightEvaluator:
            problems = self._raw_problems.apply_postprocessing(postprocessing, problem_mask, match)
            return WeightEvaluator.from_problems(problems, self._solver, terms)

        # The selected weights are solved first, before the solver's deadline. That is cached.
        best_evaluator = build_evaluator(fitted.get_postprocessing(FOUND_WEIGHTS_ROW))
        fitted.systems[FOUND_WEIGHTS_ROW].compute_counts(best_evaluator)
        counts = {}
        if self._has_lemmas:
            lemma_counts = [
                document.compute_counts(cluster_by_lemma(document.problem))
                for document in best_evaluator.documents
            ]
            counts["same lemma"] = np.array(lemma_counts)
        for name, system in fitted.systems.items():
            counts[name] = system.compute_counts(build_evaluator(fitted.get_postprocessing(name)))
        return counts


def _build_comparison(
    counts_by_system: SystemCounts,
    problems: Sequence[Problem],
    tuning_metric: TuningMetric,
    fits: Sequence[FittedSystems],
) -> SystemComparison:
    """Score each system, and estimate the lead of the selected weights over it.

    Args:
        fits: The systems fitted for these documents: one entry, or one for each fold.
    """
    found_counts = counts_by_system[FOUND_WEIGHTS_ROW]
    scores_by_system = {}
    for name, counts in counts_by_system.items():
        scores = tuning_metric.compute_all_scores(tuning_metric.sum_by_part(counts)).tolist()
        if name == FOUND_WEIGHTS_ROW:
            lead = None
        elif all(fit.systems.get(name) == fit.systems[FOUND_WEIGHTS_ROW] for fit in fits):
            lead = Estimate(0, 0, 0)  # it is the same system
        else:
            lead = _estimate_lead(found_counts, counts, problems, tuning_metric)
        has_one_threshold = len(fits) == 1 and name in fits[0].systems
        scores_by_system[name] = SystemScores(
            **dict(zip(METRICS, scores, strict=True)),
            lead=lead,
            link_threshold=fits[0].get_link_threshold(name) if has_one_threshold else None,
        )

    details = build_score_report(found_counts.sum(0))
    return SystemComparison(
        interval=_estimate_score(found_counts, problems, tuning_metric),
        documents=len({problem.id for problem in problems}),
        groups=len(set(map(get_group_id, problems))),
        systems=scores_by_system,
        details={name: score for name, score in details.items() if name not in METRICS},
    )


def _estimate_score(
    counts: Floats, problems: Sequence[Problem], tuning_metric: TuningMetric
) -> Estimate:
    """Return the score with its confidence interval, clipped to [0, 100]."""
    score = _estimate_lead(counts, np.zeros_like(counts), problems, tuning_metric)
    if score.low is None or score.high is None:
        return score
    return Estimate(score.value, max(score.low, 0.0), min(score.high, 100.0))


def _estimate_lead(
    first: Floats, second: Floats, problems: Sequence[Problem], tuning_metric: TuningMetric
) -> Estimate:
    """Return the score difference `first` - `second`, with its confidence interval.

    The interval includes the variance between document groups and, if every seed scored every
    document, between seeds.
    """
    groups = list(map(get_group_id, problems))
    by_part = tuning_metric.split_by_part(first), tuning_metric.split_by_part(second)
    lead = estimate_difference(*by_part, groups, tuning_metric.compute_score)
    lead_by_seed = []
    for seed_mask in get_seed_masks(problems).values():
        totals = np.array([counts[seed_mask].sum(0) for counts in by_part])
        first_score, second_score = tuning_metric.select_documents(seed_mask).compute_score(totals)
        lead_by_seed.append(float(first_score - second_score))
    return add_seed_variance(lead, lead_by_seed)
