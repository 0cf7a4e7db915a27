"""Construction of a model search's summary: the top configs and the winner's uncertainty."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean, stdev

from newstune.metrics.intervals import estimate_mean
from newstune.models.profiler.config import ProfilerConfig
from newstune.search.model_search.final_evaluation import FinalEvaluation
from newstune.search.model_search.training_setup import TrainingSetup
from newstune.search.racing.race import Race
from newstune.search.racing.replicates import Candidate, ReplicateResult
from newstune.search.storage.summaries import (
    ModelSummary,
    RankedConfig,
    Scores,
    SearchDuration,
    SeedScores,
)

_TOP_CONFIG_COUNT = 10


def summarize_race(
    race: Race, setup: TrainingSetup, final_evaluation: FinalEvaluation, seconds: float
) -> ModelSummary:
    """Return the content of `summary.json`.

    Args:
        final_evaluation: The winner and its scores.
        seconds: The wall-clock duration of the search.
    """
    ranking = race.get_final_ranking()
    winner = race.candidates[final_evaluation.winner_id]
    config = setup.build_config(winner.values)
    labels = config.labels if isinstance(config, ProfilerConfig) else None
    is_finished = final_evaluation.scores.finished
    fresh_replicates = winner.fresh_replicates if is_finished else []
    training_seconds = sum(replicate.seconds for replicate in race.replicates)
    finalists = final_evaluation.scores.finalists
    importances = race.sampler.compute_importances(race.get_observations()) if is_finished else {}
    fresh_scores = [replicate.score for replicate in fresh_replicates]
    search_fields = {
        "corpus_warnings": setup.corpus_warnings,
        "times_tested": race.earlier_test_count + is_finished,
        "importance": importances,
    }
    return ModelSummary(
        **dict(final_evaluation.scores) | search_fields,
        corpus=setup.corpus.name,
        labels=list(labels) if labels else None,
        metric=race.metric,
        chosen_on=setup.selection_split,
        winner=winner.number,
        configs=[_summarize_candidate(candidate) for candidate in ranking[:_TOP_CONFIG_COUNT]],
        counts=_compute_counts(race),
        time=SearchDuration(seconds=seconds, training_seconds=training_seconds),
        overlaps=setup.corpus.find_split_overlaps(),
        interval=estimate_mean(fresh_scores) if fresh_scores else None,
        cross_validated=_compute_cross_validated_score(fresh_replicates, race.metric),
        lead=finalists.leads[0] if finalists and finalists.leads else None,
    )


def _compute_counts(race: Race) -> dict[str, int]:
    return {
        "configs": len(race.candidates),
        "seeds": len(race.replicates),
        "epochs": sum(len(replicate.history) for replicate in race.replicates),
        **Counter(candidate.status for candidate in race.candidates),
    }


def _summarize_candidate(candidate: Candidate) -> RankedConfig:
    return RankedConfig(
        number=candidate.number,
        values=candidate.values,
        shared=_summarize_seeds(candidate.shared_replicates),
        fresh=_summarize_seeds(candidate.fresh_replicates) if candidate.fresh_replicates else None,
    )


def _summarize_seeds(replicates: Sequence[ReplicateResult]) -> SeedScores:
    scores = [replicate.score for replicate in replicates]
    deviation = stdev(scores) if len(scores) > 1 else None
    return SeedScores(mean=fmean(scores), std=deviation, seeds=len(scores))


def _compute_cross_validated_score(replicates: Sequence[ReplicateResult], metric: str) -> Scores:
    """Return the mean score with the epoch cross-validated, where the model records one."""
    epochs = [replicate.get_best_epoch(metric) for replicate in replicates]
    scores = [epoch[f"cv_{metric}"] for epoch in epochs if f"cv_{metric}" in epoch]
    return {metric: fmean(scores)} if scores else {}
