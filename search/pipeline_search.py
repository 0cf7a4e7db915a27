"""`search all`: runs each stage's search in sequence, and exports one pipeline."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from newstune.cluster.connection import connect_to_ray
from newstune.core.labels import ANY_LABELS
from newstune.core.progress import log_notice
from newstune.corpus.corpus import Corpus
from newstune.corpus.loader import load_corpus
from newstune.models.storage import list_model_files
from newstune.pipeline.config import PipelineConfig
from newstune.pipeline.corpus_checks import check_pipeline_corpus
from newstune.pipeline.corpus_preparation import has_sentence_labels
from newstune.search.execution.signals import handle_termination_signals
from newstune.search.export import Export
from newstune.search.model_search.driver import search_pairs, search_profiler, search_triggers
from newstune.search.reports.writer import write_report
from newstune.search.session import SearchSession, open_session
from newstune.search.settings.model_search import (
    PairSearchConfig,
    ProfilerSearchConfig,
    TriggerSearchConfig,
)
from newstune.search.settings.pipeline_search import PipelineSearchConfig
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.storage.filenames import BEST_CONFIG_FILE, MODEL_DIRECTORY, STATE_FILE
from newstune.search.storage.legacy import restore_recorded_corpus
from newstune.search.storage.reader import SearchReader
from newstune.search.storage.result import SearchResult
from newstune.search.storage.resume import IncompatibleSearchError, read_recorded_defaults
from newstune.search.storage.state import InputHashes
from newstune.search.summary_tables import build_summary_tables
from newstune.search.tracking.tracker import ROOT_RUN_KEY
from newstune.search.weight_search.driver import search_weights
from newstune.search.weight_search.report.overview import build_weight_overview
from newstune.search.weight_search.summary import PipelineSummary, WeightSummary


@dataclass(frozen=True)
class _StageSettings:
    """The settings of each stage."""

    profiler: ProfilerSearchConfig
    pairs: PairSearchConfig
    triggers: TriggerSearchConfig | None
    weights: WeightSearchConfig


def search_all(
    settings: PipelineSearchConfig, output_directory: Path, parent_run_id: str | None
) -> SearchResult:
    """Run, resume or extend the searches of all stages under one MLflow run."""
    corpus = restore_recorded_corpus(load_corpus(settings.corpus, ANY_LABELS), output_directory)
    settings = settings.model_copy(update={"corpus": corpus.name})
    stage_settings = _load_stage_settings(settings, corpus, output_directory)
    # Validate the corpus before any stage trains. The stages log the warnings.
    tuning_parts = [["dev"]] if stage_settings.pairs.corpus == corpus.name else []
    check_pipeline_corpus(corpus.with_splits(), tuning_parts)

    with open_session(
        output_directory, settings, InputHashes(corpus_hash=corpus.digest), parent_run_id
    ) as session:
        is_unchanged = session.is_finished and not session.is_extension
        if is_unchanged and SearchReader(output_directory).has_unfinished_extension:
            return session.get_result()  # an extended stage would reject these settings
        run_id = session.tracker.wait_for_run_id(ROOT_RUN_KEY)
        with connect_to_ray(), handle_termination_signals():
            results = {
                "profiler": search_profiler(
                    stage_settings.profiler, output_directory / "profiler", run_id
                ),
                "pairs": search_pairs(stage_settings.pairs, output_directory / "pairs", run_id),
            }
            if stage_settings.triggers:
                results["triggers"] = search_triggers(
                    stage_settings.triggers, output_directory / "triggers", run_id
                )
            results["weights"] = _search_weights(stage_settings.weights, session, run_id)
        has_changed_stages = is_unchanged and SearchReader(output_directory).has_changed_stages()
        if session.is_extension or has_changed_stages:
            session.start_extension()  # only after every stage has accepted its settings
        session.is_stopped = any(result.has_work_left for result in results.values())
        if not session.is_finished and not (session.is_stopped and session.has_finished_export):
            with session.publish_export() as export:
                _write_export(export, session, results)

    run_was_deleted = run_id and session.tracker.wait_for_run_id(ROOT_RUN_KEY) not in (run_id, None)
    if run_was_deleted:  # rerun to nest the stages under the recreated run
        return search_all(settings, output_directory, parent_run_id)
    return session.get_result()


def _search_weights(
    settings: WeightSearchConfig, session: SearchSession, run_id: str | None
) -> SearchResult:
    """Search the weights. Start a new search if an extension has changed the models."""
    weights_directory = session.directory / "weights"
    try:
        return search_weights(settings, weights_directory, run_id)
    except IncompatibleSearchError as error:
        if not session.state.extensions or not error.has_changed_models:
            raise
    archive_directory = weights_directory.rename(
        session.directory / f"weights-{len(_list_archived_weight_searches(session.directory)) + 1}"
    )
    log_notice(f"The models have changed. Their earlier weights are kept in {archive_directory}")
    return search_weights(settings, weights_directory, run_id)


def _list_archived_weight_searches(output_directory: Path) -> list[SearchReader]:
    return [SearchReader(path.parent) for path in output_directory.glob(f"weights-*/{STATE_FILE}")]


def _load_stage_settings(
    settings: PipelineSearchConfig, corpus: Corpus, output_directory: Path
) -> _StageSettings:
    """Parse and validate the settings of all stages before any of them starts."""
    defaults = read_recorded_defaults(output_directory / "profiler") or settings.defaults
    options = settings.build_profiler_options(has_sentence_labels(corpus), defaults)
    profiler = ProfilerSearchConfig.from_content(settings.profiler, options, defaults=defaults)
    PipelineConfig.parse({"profiler": profiler.build_config({})}, "search all")
    pairs = PairSearchConfig.from_content(
        settings.pairs,
        settings.build_pair_options(bool(corpus.splits)),
        defaults=read_recorded_defaults(output_directory / "pairs") or settings.defaults,
    )
    triggers = None
    if settings.searches_triggers:
        triggers = TriggerSearchConfig.from_content(
            settings.triggers,
            settings.build_trigger_options(),
            defaults=read_recorded_defaults(output_directory / "triggers") or settings.defaults,
        )
    weights = WeightSearchConfig.from_content(
        settings.weights,
        settings.build_weight_options(output_directory),
        defaults=read_recorded_defaults(output_directory / "weights") or settings.defaults,
    )
    return _StageSettings(profiler, pairs, triggers, weights)


def _write_export(export: Export, session: SearchSession, results: dict[str, SearchResult]) -> None:
    """Export the weight search's pipeline, with a summary of all stages."""
    weight_result = results["weights"]
    directory = export.staging_directory
    for name in list_model_files(weight_result.model):
        (directory / MODEL_DIRECTORY / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(weight_result.model / name, directory / MODEL_DIRECTORY / name)
    shutil.copyfile(weight_result.best, directory / BEST_CONFIG_FILE)

    weight_summary = WeightSummary.parse_known_fields(weight_result.summary, weight_result.folder)
    archived_summaries = [
        reader.summary
        for reader in _list_archived_weight_searches(session.directory)
        if reader.summary
    ]
    summary = PipelineSummary(
        times_tested=weight_summary.times_tested
        + sum(archived_summary.get("times_tested", 1) for archived_summary in archived_summaries),
        finished=not session.is_stopped,
        scores=weight_summary.scores,
        match=weight_summary.match,
        span_matched=weight_summary.span_matched,
        type_matched=weight_summary.type_matched,
        searches={name: result.summary for name, result in results.items()},
    )
    content = export.write_summary(summary)
    overview_summary = weight_summary.model_copy(update={"times_tested": summary.times_tested})
    overview = build_weight_overview(overview_summary, session.directory)
    tables = build_summary_tables(content, session.directory)
    title = f"All searches on {Path(weight_summary.corpus).name}"
    report_files = write_report(directory, title, tables, {}, overview, subreports=list(results))
    if summary.finished:
        export.set_description(overview, {})
        export.mark_finished(
            summary, weight_summary.weights.dump(), [], [MODEL_DIRECTORY, *report_files]
        )
