"""The export of a weight search: its recipe, points, summary, report and MLflow runs."""

import time
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from newstune.core.registry import list_worker_packages
from newstune.ilp.solver import Solver, SolverStats
from newstune.pipeline.recipe import Recipe
from newstune.search.export import Export
from newstune.search.reports.overview import Overview
from newstune.search.reports.writer import write_report
from newstune.search.session import SearchSession
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.storage.filenames import POINTS_FILE
from newstune.search.storage.reader import SearchReader
from newstune.search.storage.result import Provenance
from newstune.search.storage.summaries import SearchDuration
from newstune.search.tracking.runs import to_metric_points
from newstune.search.weight_search.point_export import (
    build_child_runs,
    sample_curve_metrics,
    write_points,
)
from newstune.search.weight_search.problem_source import PreparedProblems, ProblemSource
from newstune.search.weight_search.report.overview import build_weight_overview
from newstune.search.weight_search.report.plots import plot_heat_maps, plot_response_curves
from newstune.search.weight_search.report.tables import build_weight_tables
from newstune.search.weight_search.result import WeightSearchResult
from newstune.search.weight_search.selection import sum_stats
from newstune.search.weight_search.summary import WeightSummary


@dataclass(frozen=True)
class WeightExportWriter:
    """Writes the export of one run of a weight search.

    Attributes:
        start_time: The `time.monotonic` value at which the run began to prepare its problems.
    """

    session: SearchSession
    settings: WeightSearchConfig
    source: ProblemSource
    prepared: PreparedProblems
    start_time: float

    def write_export(self, export: Export, result: WeightSearchResult, solver: Solver) -> None:
        """Write all files to the staging directory, and mark a finished result as finished.

        Args:
            solver: Solves the exported chains and the error analysis.
        """
        directory, exporter = export.staging_directory, self.prepared.exporter
        postprocessing = result.postprocessing.config
        write_points(directory / POINTS_FILE, self.settings.space, result.evaluated)
        recipe, source_files = exporter.write_export(
            directory, result.weights, postprocessing, solver
        )
        export.write_best_config(recipe, self._build_provenance(recipe))

        summary = self._build_summary(result, sum_stats([result.stats, solver.stats]))
        export.write_summary(summary)
        overview = build_weight_overview(summary, self.session.directory)
        report_files = write_report(
            directory,
            f"Weight search on {Path(summary.corpus).name}",
            build_weight_tables(summary),
            _build_figures(self.settings, result),
            overview,
            exporter.analyze_errors(result.weights, postprocessing, solver),
        )
        if summary.finished:  # MLflow params are immutable, so interim weights are not logged
            artifacts = [POINTS_FILE, *source_files, *report_files]
            self._mark_finished(export, result, summary, overview, artifacts)

    def _build_provenance(self, recipe: Recipe) -> Provenance:
        packages = list_worker_packages(recipe.plugins)
        provenance = self.session.build_provenance(self.source.splits.label, packages)
        mentions = Path(self.settings.mentions).name
        return provenance.model_copy(update={"method": self.settings.method, "mentions": mentions})

    def _build_summary(self, result: WeightSearchResult, stats: SolverStats) -> WeightSummary:
        settings, source = self.settings, self.source
        postprocessing = result.postprocessing.config
        previous_summary = SearchReader(self.session.directory).summary
        return WeightSummary(
            finished=result.is_finished,
            scores=result.get_scores(),
            times_tested=previous_summary.get("times_tested", 1) + 1 if previous_summary else 1,
            importance=result.gains,
            match=settings.match,
            span_matched=result.scores_by_match.get("span", {}),
            type_matched=result.scores_by_match.get("type", {}),
            corpus=source.name,
            method=settings.method,
            objective=settings.objective,
            types=source.types,
            mentions=_describe_mention_source(settings),
            chosen_on=source.splits.label,
            tuning=source.splits.tuning,
            spread=result.compute_seed_std(),
            by_seed=result.get_scores_by_seed(),
            weights=result.weights,
            link_threshold=postprocessing.link_threshold,
            decisions=None if settings.problems else postprocessing,
            thresholds=result.postprocessing.scores_by_threshold,
            greedy_threshold=result.greedy_threshold,
            corpus_warnings=source.warnings,
            cross_validated=result.cross_validated,
            comparisons=result.comparisons,
            points=len(result.evaluated.points),
            proof=result.evaluated.summarize_proofs(settings.objective),
            solves=stats.figures,
            overlaps=self.prepared.overlaps,
            time=SearchDuration(seconds=time.monotonic() - self.start_time),
        )

    def _mark_finished(
        self,
        export: Export,
        result: WeightSearchResult,
        summary: WeightSummary,
        overview: Overview,
        artifacts: list[str],
    ) -> None:
        extension_count = self.session.state.extensions
        runs = build_child_runs(self.settings.space, result.evaluated, summary, extension_count)
        summary_fields = summary.model_dump(
            include={"solves", "time", "span_matched", "type_matched", "spread", "decisions"}
        )
        metrics = to_metric_points(summary_fields) + sample_curve_metrics(result.curves)
        split, metric = summary.tuning[-1], summary.objective
        metrics_by_kind = {"point": f"tuning.{metric}", "baseline": f"{split}.{metric}"}
        export.set_description(overview, metrics_by_kind)
        best_params = summary.weights.dump() | {"link_threshold": summary.link_threshold}
        export.mark_finished(summary, best_params, metrics, artifacts, list(runs))


def _describe_mention_source(settings: WeightSearchConfig) -> str:
    if settings.problems:
        return "the file's"
    return settings.mentions if settings.mentions in ("gold", "predicted") else "your"


def _build_figures(settings: WeightSearchConfig, result: WeightSearchResult) -> dict[str, Figure]:
    evaluated = result.evaluated
    metric = settings.objective
    figures = {}
    if result.is_finished:
        figures["response-curves"] = plot_response_curves(
            result.curves, evaluated.selected_point, metric
        )
    if settings.method == "grid":
        heat_map_figure = plot_heat_maps(
            settings.space, evaluated.get_scores(metric), evaluated.selected_point, metric
        )
        if heat_map_figure:
            figures["heat-maps"] = heat_map_figure
    return figures
