"""The driver of a model search, and its entry points for profilers, pairs and triggers.

An entry point loads the corpus and builds an objective. `run_model_search` then opens the search
directory, races the candidates on Ray, evaluates the winner and publishes the export.
"""

from pathlib import Path

from newstune.cluster.connection import connect_to_ray
from newstune.cluster.preflight import check_nodes
from newstune.cluster.resources import TaskResources
from newstune.core.errors import InputError
from newstune.core.labels import ANY_LABELS
from newstune.core.progress import Progress, log_notice
from newstune.core.registry import list_worker_packages
from newstune.corpus.corpus import Corpus
from newstune.corpus.loader import load_corpus
from newstune.models.events.pairs import PairModel
from newstune.search.execution.signals import handle_termination_signals
from newstune.search.execution.trainable import ReplicateOutput
from newstune.search.execution.tune_actor_pool import run_race
from newstune.search.execution.worker import select_and_validate_resources
from newstune.search.model_search.objective import (
    SearchObjective,
    build_holdout_objective,
    build_nested_objective,
    build_profiler_objective,
)
from newstune.search.model_search.race_export import RaceExporter
from newstune.search.model_search.race_recorder import RaceRecorder
from newstune.search.racing.progress import estimate_progress, format_progress
from newstune.search.racing.race import Race
from newstune.search.session import SearchSession, open_session
from newstune.search.settings.model_search import (
    PairSearchConfig,
    ProfilerSearchConfig,
    TriggerSearchConfig,
)
from newstune.search.storage.legacy import add_missing_trials_file, restore_recorded_corpus
from newstune.search.storage.reader import SearchReader
from newstune.search.storage.result import SearchResult
from newstune.search.storage.state import InputHashes, format_revisions

_SUBEVENT_KEYS = ("cost_sp", "cost_ss")


def search_profiler(
    settings: ProfilerSearchConfig, output_directory: Path, parent_run_id: str | None
) -> SearchResult:
    """Run, resume or extend a search over discourse profilers."""
    settings.check_installed()
    corpus = load_corpus(settings.corpus, settings.build_config({}).labels).with_splits()
    settings = settings.model_copy(update={"corpus": corpus.name})
    objective = build_profiler_objective(settings, corpus)
    return run_model_search(objective, output_directory, parent_run_id)


def search_triggers(
    settings: TriggerSearchConfig, output_directory: Path, parent_run_id: str | None
) -> SearchResult:
    """Run, resume or extend a search over trigger detectors."""
    corpus = load_corpus(settings.corpus, ANY_LABELS).with_splits()
    corpus = restore_recorded_corpus(corpus, output_directory)
    settings = settings.model_copy(update={"corpus": corpus.name})
    objective = build_holdout_objective(settings, corpus)
    return run_model_search(objective, output_directory, parent_run_id)


def search_pairs(
    settings: PairSearchConfig, output_directory: Path, parent_run_id: str | None
) -> SearchResult:
    """Search pair models, with nested cross-validation if the corpus has no splits."""
    settings.check_installed()
    corpus = load_corpus(settings.corpus, ANY_LABELS)
    corpus = PairModel.prepare_corpus(corpus) if settings.nested else corpus.with_splits()
    corpus = restore_recorded_corpus(corpus, output_directory)
    settings = _adapt_pair_settings(corpus, settings)
    if corpus.splits:
        objective = build_holdout_objective(settings, corpus)
    else:
        objective = build_nested_objective(settings, corpus)
    return run_model_search(objective, output_directory, parent_run_id)


def _adapt_pair_settings(corpus: Corpus, settings: PairSearchConfig) -> PairSearchConfig:
    overrides: dict[str, object] = {"corpus": corpus.name}
    if not any(document.subevents for document in corpus):
        space = settings.space
        overrides["space"] = {key: space[key] for key in space if key not in _SUBEVENT_KEYS}
    if not corpus.splits:
        # Adaptive sampling or racing would leak every outer fold into the selection.
        overrides["sampler"] = "random"
        overrides["seeds"] = settings.seeds or 1
    return settings.model_copy(update=overrides)


def run_model_search(
    objective: SearchObjective, output_directory: Path, parent_run_id: str | None = None
) -> SearchResult:
    """Run, resume or extend a model search.

    Args:
        objective: Provides the settings and the data, and trains and evaluates the models.
        output_directory: The search directory.
        parent_run_id: The MLflow run under which the search's root run is nested.

    Raises:
        InputError: The directory or the cluster is unusable, or every config failed.
        KeyboardInterrupt: After an interrupt. If there was no finished export yet, the best config
            so far is exported first.
    """
    setup = objective.setup
    settings = setup.settings
    input_hashes = InputHashes(
        corpus_hash=setup.corpus.digest,
        encoder_revision=format_revisions(setup.pinned_encoders.values()),
    )
    with open_session(
        output_directory, settings, input_hashes, parent_run_id, setup.metric
    ) as session:
        for warning in setup.corpus_warnings:
            log_notice(warning)
        if session.is_finished and not session.is_extension:
            replay_race = SearchReader(output_directory).replay_race
            add_missing_trials_file(output_directory, replay_race, setup.metric, settings.space)
            return session.get_result()

        with connect_to_ray(), handle_termination_signals():
            check_nodes(list_worker_packages(settings.get_required_plugins()))
            resources = select_and_validate_resources(settings.cpus, settings.gpus)
            _run_stages(session, objective, resources)
        return session.get_result()


def _run_stages(
    session: SearchSession, objective: SearchObjective, resources: TaskResources
) -> None:
    """Restore the race and finish it, then evaluate and export its winner."""
    recorder = RaceRecorder(session, objective.setup, has_gpus=bool(resources.gpus))
    race = recorder.race
    if session.is_extension and not _start_extension(session, race, resources):
        return

    objective.preparer.log_encoding_cost(resources)
    log_notice(
        f"Workers: {resources.count_worker_slots()}, "
        f"each with {resources.cpus} CPU and {resources.gpus:g} GPU"
    )
    exporter = RaceExporter(session, objective.setup, recorder)
    try:
        _train_replicates(recorder, objective, resources)
        _check_winner(race, objective.setup.confirms_finalists)
        evaluation = objective.evaluate_winner(race, recorder.checkpoints, resources)
        exporter.publish_winner(evaluation)
    except KeyboardInterrupt:
        if not session.has_finished_export:
            exporter.publish_leader()
        raise


def _start_extension(session: SearchSession, race: Race, resources: TaskResources) -> bool:
    """Apply the extended settings, and return whether there is work to do."""
    # An interrupted earlier extension has already resumed the race.
    is_exported = session.is_finished and (
        race.earlier_test_count < session.get_result().summary.get("times_tested", 1)
    )
    if race.has_remaining_budget(resources.count_worker_slots()):
        race.resume_exploration(after_test=is_exported)
    elif is_exported:
        log_notice("No trials or time remain. Increase --trials or --budget to continue.")
        return False
    session.start_extension()
    return True


def _train_replicates(
    recorder: RaceRecorder, objective: SearchObjective, resources: TaskResources
) -> None:
    race, budget = recorder.race, recorder.budget
    with Progress("Searching", 1, estimate_progress(race, budget.elapsed_seconds)) as progress:

        def on_result(output: ReplicateOutput) -> None:
            recorder.record_output(output)
            progress.update(estimate_progress(race, budget.elapsed_seconds), format_progress(race))

        run_race(race, objective.preparer, objective.trainer, resources, budget, on_result)


def _check_winner(race: Race, needs_fresh_seeds: bool) -> None:
    """Raise InputError, with the candidates' distinct errors, if the race has no winner."""
    ranking = race.get_final_ranking()
    if ranking and (ranking[0].fresh_replicates or not needs_fresh_seeds):
        return
    errors = [candidate.error for candidate in race.candidates if candidate.error]
    raise InputError("\n  ".join(["No config finished all its seeds:", *dict.fromkeys(errors)]))
