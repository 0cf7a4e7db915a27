"""The result of a weight search, before it is exported."""

from dataclasses import dataclass

from newstune.ilp.solver import SolverStats
from newstune.ilp.weights import Weights
from newstune.metrics.intervals import compute_mean_and_std
from newstune.metrics.matching import MatchRule
from newstune.search.storage.summaries import SplitScores
from newstune.search.weight_search.evaluator import StepFunction
from newstune.search.weight_search.postprocessing import FittedPostprocessing
from newstune.search.weight_search.selection import EvaluatedPoints
from newstune.search.weight_search.summary import FOUND_WEIGHTS_ROW, SystemComparison


@dataclass(frozen=True)
class WeightSearchResult:
    """The selected weights and their evaluation.

    Attributes:
        is_finished: False if the budget or an interrupt stopped the search.
        postprocessing: The calibration and thresholds, with the link threshold of `weights`.
        gains: By axis, the tuning score at the selected value minus the score at 0.
        curves: By axis, the tuning score as a function of that weight alone. Empty if the search
            is unfinished.
        comparisons: By split, the comparison with the baselines and ablations.
        scores_by_match: The span-matched and type-matched scores, if mentions have event types.
        stats: The solver statistics of all stages.
        solver_deadline: The `time.monotonic` value after which the final solves, including those of
            the export, no longer use full effort.
    """

    is_finished: bool
    evaluated: EvaluatedPoints
    weights: Weights
    postprocessing: FittedPostprocessing
    greedy_threshold: float
    gains: dict[str, float]
    curves: dict[str, StepFunction]
    comparisons: dict[str, SystemComparison]
    cross_validated: SystemComparison | None
    scores_by_match: dict[MatchRule, SplitScores]
    stats: SolverStats
    solver_deadline: float

    def get_scores(self) -> SplitScores:
        """Return the scores of the selected weights on each split."""
        return {
            split: comparison.systems[FOUND_WEIGHTS_ROW].get_scores()
            for split, comparison in self.comparisons.items()
        }

    def get_scores_by_seed(self) -> dict[str, SplitScores]:
        """Return each seed's scores on the splits that every seed has scored."""
        scores: dict[str, SplitScores] = {}
        for split, comparison in self.comparisons.items():
            for seed, seed_scores in comparison.by_seed.items():
                scores.setdefault(seed, {})[split] = seed_scores
        return scores

    def compute_seed_std(self) -> SplitScores:
        """Return the standard deviation over the model seeds, by split and metric."""
        deviations = {}
        for split, comparison in self.comparisons.items():
            if comparison.by_seed:
                _, deviations[split] = compute_mean_and_std(list(comparison.by_seed.values()))
        return deviations
