"""The export of a model search: `best.yaml`, `summary.json`, the models and the report."""

from collections.abc import Sequence
from pathlib import Path

from newstune.core.progress import log_notice
from newstune.core.registry import list_worker_packages, merge_plugin_requirements
from newstune.metrics.intervals import compute_mean_and_std
from newstune.models.config import ModelConfig
from newstune.pipeline.recipe import ModelRecipe
from newstune.search.export import Export
from newstune.search.model_search.final_evaluation import FinalEvaluation
from newstune.search.model_search.overview import build_race_overview
from newstune.search.model_search.plots import build_race_figures
from newstune.search.model_search.race_logger import compute_best_score_curve
from newstune.search.model_search.race_recorder import RaceRecorder
from newstune.search.model_search.summary import summarize_race
from newstune.search.model_search.tables import build_race_tables
from newstune.search.model_search.training_setup import TrainingSetup
from newstune.search.racing.race import Race
from newstune.search.racing.replicates import ReplicateResult
from newstune.search.reports.writer import write_report
from newstune.search.session import SearchSession
from newstune.search.storage.filenames import (
    BEST_CONFIG_FILE,
    ENSEMBLE_DIRECTORY,
    MODEL_DIRECTORY,
    TRIALS_FILE,
)
from newstune.search.storage.summaries import ModelSummary, WinnerScores
from newstune.search.tracking.pyfunc import add_pyfunc_flavor
from newstune.search.tracking.runs import to_metric_points


class RaceExporter:
    """Publishes the result of the race that `recorder` holds."""

    def __init__(
        self, session: SearchSession, setup: TrainingSetup, recorder: RaceRecorder
    ) -> None:
        self._session = session
        self._setup = setup
        self._recorder = recorder
        self._race = recorder.race

    def publish_winner(self, evaluation: FinalEvaluation) -> None:
        """Publish the finished export, and delete the models that no extension can need."""
        with self._session.publish_export() as export:
            summary = self._write_finished_export(export, evaluation)
        self._recorder.checkpoints.delete_models(
            retained_replicates=_list_retained_replicates(self._race, summary)
        )

    def publish_leader(self) -> None:
        """Export the best config of an interrupted search, without a model."""
        ranking = self._race.rank_candidates()
        if not ranking:
            return
        best_epochs = [
            replicate.get_best_epoch(self._race.metric)
            for replicate in ranking[0].shared_replicates
        ]
        means, _ = compute_mean_and_std(best_epochs)
        scores = WinnerScores(finished=False, scores={self._setup.selection_split: means})
        with self._session.publish_export() as export:
            self._write_configs_and_summary(export, FinalEvaluation(ranking[0].number, [0], scores))
        log_notice(f"The best config so far is in {self._session.directory / BEST_CONFIG_FILE}")

    def _build_recipe(self, config: ModelConfig, seeds: Sequence[int]) -> ModelRecipe:
        setup = self._setup
        return ModelRecipe(
            corpus=setup.corpus.name,
            held_out=setup.settings.creates_splits,
            seeds=tuple(seeds),
            threads=setup.settings.cpus,
            plugins=merge_plugin_requirements(config.get_required_plugins(), setup.corpus.plugins),
            config=config,
        )

    def _write_configs_and_summary(
        self, export: Export, evaluation: FinalEvaluation
    ) -> ModelSummary:
        setup = self._setup
        winner = self._race.candidates[evaluation.winner_id]
        config = setup.build_config(winner.values)
        recipe = self._build_recipe(config, evaluation.seeds)
        is_confirmed = evaluation.scores.finished and winner.fresh_replicates
        replicates = winner.fresh_replicates if is_confirmed else winner.shared_replicates
        provenance = self._session.build_provenance(
            setup.selection_split, list_worker_packages(recipe.plugins)
        )
        winner_provenance = {
            "encoder_revision": config.encoder.revision,
            "metric": setup.metric,
            "seeds": {replicate.seed: replicate.score for replicate in replicates},
        }
        export.write_best_config(recipe, provenance.model_copy(update=winner_provenance))
        if evaluation.ensemble:
            recipe = self._build_recipe(*evaluation.ensemble)
            provenance = self._session.build_provenance(
                setup.selection_split, list_worker_packages(recipe.plugins)
            )
            export.write_best_config(recipe, provenance, ENSEMBLE_DIRECTORY)

        summary = summarize_race(
            self._race, setup, evaluation, self._recorder.budget.elapsed_seconds
        )
        export.write_summary(summary)
        return summary

    def _write_finished_export(self, export: Export, evaluation: FinalEvaluation) -> ModelSummary:
        race = self._race
        directory = export.staging_directory
        for name, write in evaluation.writers.items():
            write(directory / name)
        model_names = [
            name for name in (MODEL_DIRECTORY, ENSEMBLE_DIRECTORY) if name in evaluation.writers
        ]
        for name in model_names:
            add_pyfunc_flavor(directory / name)
        summary = self._write_configs_and_summary(export, evaluation)

        title = f"{self._session.kind.capitalize()} search on {Path(summary.corpus).name}"
        overview = build_race_overview(summary, self._session.directory)
        plots = build_race_figures(race, summary.importance)
        report_files = write_report(
            directory, title, build_race_tables(summary), plots, overview, evaluation.errors
        )

        summary_metrics = {
            "importance": summary.importance,
            "spread": summary.spread,
            "ensemble": summary.ensemble,
            "seconds_per_article": {
                name: prediction_time.seconds
                for name, prediction_time in summary.prediction.items()
            },
            "time": summary.time.dump(),
        }
        metrics = [*compute_best_score_curve(race), *to_metric_points(summary_metrics)]
        winner = race.candidates[evaluation.winner_id]
        self._recorder.logger.log_ranks()
        artifacts = [*model_names, *report_files, TRIALS_FILE]
        metric_name = f"{summary.chosen_on}.{summary.metric}"
        export.set_description(overview, {"config": metric_name, "seed": metric_name})
        export.mark_finished(summary, winner.values, metrics, artifacts)
        return summary


def _list_retained_replicates(race: Race, summary: ModelSummary) -> list[ReplicateResult]:
    """Return the replicates whose models an extension may need: fresh ones and ensemble members."""
    choice = summary.ensemble_choice
    member_keys = {(member.config, member.seed) for member in choice.members} if choice else set()
    return [
        replicate
        for replicate in race.replicates
        if replicate.is_fresh or (replicate.number, replicate.seed) in member_keys
    ]
