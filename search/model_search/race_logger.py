"""Logging of a race's candidates and replicates as MLflow runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, islice

from newstune.core.config import flatten_dict
from newstune.search.model_search.training_setup import TrainingSetup
from newstune.search.racing.race import Race
from newstune.search.racing.replicates import ReplicateResult
from newstune.search.session import SearchSession
from newstune.search.storage.filenames import get_replicate_traceback_file
from newstune.search.tracking.race_runs import build_candidate_run, build_replicate_run
from newstune.search.tracking.runs import RANK_TAG, MetricPoint, RunRecord, format_sortable_number
from newstune.search.tracking.tracebacks import attach_traceback

_MAX_RANKED_CANDIDATES = 100  # setting a rank costs as much as logging the run


class RaceLogger:
    """Keeps the MLflow runs of a race up to date."""

    def __init__(self, session: SearchSession, race: Race, setup: TrainingSetup) -> None:
        self._session = session
        self._race = race
        self._setup = setup

    def log_replicates(
        self, replicates: Sequence[ReplicateResult], ranks: Mapping[int, int] | None = None
    ) -> None:
        """Log replicates and their candidates. `ranks`, if given, covers all those candidates."""
        split = self._setup.selection_split
        metric = self._setup.metric

        def log_with_rank(run: RunRecord, candidate_id: int) -> None:
            rank_tag = {RANK_TAG: format_sortable_number(ranks[candidate_id])} if ranks else {}
            self._session.log_run(replace(run, tags=run.tags | rank_tag))

        latest_replicates = {replicate.number: replicate for replicate in replicates}
        for candidate_id, latest_replicate in latest_replicates.items():
            candidate = self._race.candidates[candidate_id]
            config = flatten_dict(self._setup.build_config(candidate.values).dump())
            run = build_candidate_run(candidate, config, latest_replicate, split, metric)
            log_with_rank(run, candidate_id)
        for replicate in replicates:
            run = build_replicate_run(replicate, split, metric)
            if replicate.error:
                traceback_file = get_replicate_traceback_file(replicate.number, replicate.seed)
                run = attach_traceback(run, self._session.directory, traceback_file)
            log_with_rank(run, replicate.number)

    def log_ranks(self) -> None:
        """Tag the top candidates with their ranks, and update ranks from before an extension."""
        race = self._race
        ordered_ids = dict.fromkeys(
            candidate.number for candidate in [*race.get_final_ranking(), *race.candidates]
        )
        ranks = {candidate_id: rank for rank, candidate_id in enumerate(ordered_ids, 1)}
        earlier_ids = {
            replicate.number for replicate in race.replicates[: race.replicate_count_at_extension]
        }
        ranked_ids = earlier_ids.union(islice(ordered_ids, _MAX_RANKED_CANDIDATES))
        self.log_replicates(
            [replicate for replicate in race.replicates if replicate.number in ranked_ids], ranks
        )


def compute_best_score_curve(race: Race) -> list[MetricPoint]:
    """Return the running best score. Its step is the training seconds summed over all workers."""
    scored_replicates = [replicate for replicate in race.replicates if not replicate.error]
    best_scores = accumulate((replicate.score for replicate in scored_replicates), max)
    cumulative_seconds = accumulate(replicate.seconds for replicate in scored_replicates)
    return [
        ("best_seed_by_compute", best_score, int(step))
        for best_score, step in zip(best_scores, cumulative_seconds, strict=True)
    ]
