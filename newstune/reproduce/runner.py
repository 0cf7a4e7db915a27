"""A resumable runner that trains a fixed list of configs on Ray, and logs them to MLflow."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import PositiveInt, TypeAdapter

from newstune.api.search import OptionalPath, Overrides
from newstune.cluster.connection import connect_to_ray
from newstune.cluster.preflight import check_nodes
from newstune.cluster.tasks import run_missing_tasks
from newstune.core.config import Config, RawContent, flatten_dict
from newstune.core.device_limits import restrict_gpu_access
from newstune.core.tables import Table
from newstune.corpus.corpus import Corpus
from newstune.models.config import ModelConfig
from newstune.models.encoder.config import SMALL_ENCODER
from newstune.models.events.config import PairConfig
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.storage import STAGES
from newstune.search.execution.distributed_encoding import encode_on_cluster, fetch_encodings
from newstune.search.execution.signals import handle_termination_signals
from newstune.search.execution.worker import prepare_worker, select_and_validate_resources
from newstune.search.reports.writer import write_report
from newstune.search.session import open_session
from newstune.search.settings.base import SearchConfig, build_default_directory
from newstune.search.settings.defaults import SearchDefaults
from newstune.search.storage.filenames import JOURNAL_FILE
from newstune.search.storage.journal import Journal
from newstune.search.storage.resume import read_recorded_defaults
from newstune.search.storage.state import InputHashes
from newstune.search.storage.summaries import Summary
from newstune.search.tracking.runs import RunRecord
from newstune.search.tracking.tracker import ROOT_RUN_KEY


@dataclass(frozen=True)
class ReproductionRequest:
    """The user's arguments for a reproduction.

    Attributes:
        corpus: The name or path of the corpus.
        output_directory: The directory of the journal and the report.
        overrides: Overrides of the models' configs.
        resources: The `cpus` and `gpus` of each training run.
        defaults: The models' default configs. A resumed run keeps those that it started with.
    """

    corpus: str
    output_directory: Path
    overrides: RawContent
    resources: RawContent
    defaults: SearchDefaults

    @classmethod
    def from_arguments(
        cls, name: str, corpus: str, out: OptionalPath, encoder: str | None, overrides: Overrides
    ) -> Self:
        """Build a request. `name` is the prefix of the default output directory."""
        output_directory = Path(out).expanduser() if out else build_default_directory(name, corpus)
        overrides = dict(overrides or {})
        resources = {key: overrides.pop(key, None) for key in ("cpus", "gpus")}
        if encoder or corpus == "sample":
            overrides.setdefault("encoder.name", encoder or SMALL_ENCODER)
        defaults = read_recorded_defaults(output_directory) or SearchDefaults.from_current_version(
            [], STAGES
        )
        return cls(corpus, output_directory, overrides, resources, defaults)


class ReproductionConfig(SearchConfig):
    """The settings of a reproduction, which are stored in `search.yaml`.

    Attributes:
        repeats: The number of seeds or folds for each row.
        rows: The model config of each table row, by row name.
    """

    KIND = "reproduction"

    corpus: str
    repeats: PositiveInt
    rows: dict[str, ProfilerConfig | PairConfig]


class RowResult(Config):
    """One journal record: the result of a row's config for one seed or fold.

    Attributes:
        row: The name of the table row.
        repeat: The index of the seed or fold.
        ended: The Unix time at which the result arrived.
    """

    row: str = ""
    repeat: int = 0
    ended: float = 0

    def get_metrics(self) -> dict[str, float]:
        """Return the metrics to log to MLflow."""
        raise NotImplementedError


@dataclass(frozen=True)
class ReproductionExperiment[RowConfig: ModelConfig, Result: RowResult]:
    """The training runs that a set of tables needs.

    Attributes:
        rows: The model config of each table row, by row name.
        repeat_count: The number of seeds or folds for each row.
        train: Trains a config for one repeat. It runs on a worker.
        result_class: The class that `train` returns.
    """

    corpus: Corpus
    rows: Mapping[str, RowConfig]
    repeat_count: int
    train: Callable[[RowConfig, int], Result]
    result_class: type[Result]


class _RowTask(NamedTuple):
    """One training run. Its field names must match those of `RowResult`."""

    row: str
    repeat: int


def run_reproduction[RowConfig: ModelConfig, Result: RowResult](
    request: ReproductionRequest,
    experiment: ReproductionExperiment[RowConfig, Result],
    build_tables: Callable[[dict[str, list[Result]]], Sequence[Table]],
) -> Sequence[Table]:
    """Run the training runs that the journal lacks, and export the tables.

    Args:
        request: The user's arguments.
        experiment: The training runs.
        build_tables: Builds the tables from each row's results, which are in repeat order.

    Returns:
        The tables.
    """
    pinned_configs = {name: config.pin_revisions() for name, config in experiment.rows.items()}
    experiment = replace(experiment, rows=pinned_configs)
    corpus = experiment.corpus
    content = {"corpus": corpus.name, "repeats": experiment.repeat_count, "rows": pinned_configs}
    settings = ReproductionConfig.from_content(
        content, request.resources, defaults=request.defaults
    )

    with (
        restrict_gpu_access(settings.gpus),
        open_session(
            request.output_directory, settings, InputHashes(corpus_hash=corpus.digest)
        ) as session,
    ):
        results = _train_all(experiment, settings, session.directory)
        tables = build_tables(results)
        if not session.is_finished:
            for name, config in pinned_configs.items():
                session.tracker.log_run(_build_run_record(name, config, results[name]))
            title = f"The paper's tables on {Path(corpus.name).name}"
            with session.publish_export() as export:
                report = write_report(export.staging_directory, title, tables, {})
                export.write_summary(Summary())
                export.mark_finished(Summary(), {}, [], report)
    return tables


def _train_all[RowConfig: ModelConfig, Result: RowResult](
    experiment: ReproductionExperiment[RowConfig, Result],
    settings: ReproductionConfig,
    output_directory: Path,
) -> dict[str, list[Result]]:
    """Return each row's results, training those that are not in the journal."""
    journal = Journal(output_directory / JOURNAL_FILE, TypeAdapter(experiment.result_class))
    completed = {
        _RowTask(result.row, result.repeat): result for result in journal.recover_records()
    }
    repeats = range(experiment.repeat_count)
    tasks = [_RowTask(row, repeat) for repeat in repeats for row in experiment.rows]

    def save_result(task: _RowTask, result: Result) -> None:
        completed[task] = result.model_copy(update={**task._asdict(), "ended": time.time()})
        journal.append(completed[task])

    if not completed.keys() >= set(tasks):
        with connect_to_ray(), handle_termination_signals():
            check_nodes()
            resources = select_and_validate_resources(settings.cpus, settings.gpus)
            for config in experiment.rows.values():
                encode_on_cluster(experiment.corpus.documents, config.get_encoders(), resources)
            run_missing_tasks(
                _run_task,
                experiment,
                tasks,
                resources,
                label="Training",
                has_result=lambda task: task in completed,
                save_result=save_result,
            )
    return {
        row: [completed[_RowTask(row, repeat)] for repeat in repeats] for row in experiment.rows
    }


def _run_task[RowConfig: ModelConfig, Result: RowResult](
    experiment: ReproductionExperiment[RowConfig, Result], task: _RowTask
) -> Result:
    config = experiment.rows[task.row]
    prepare_worker()
    fetch_encodings(experiment.corpus.documents, config.get_encoders())
    return experiment.train(config, task.repeat)


def _build_run_record(name: str, config: ModelConfig, results: Sequence[RowResult]) -> RunRecord:
    """Build the MLflow run of a row. The step of each metric is the repeat index."""
    metrics = []
    for result in results:
        metrics += [
            (metric, value, result.repeat) for metric, value in result.get_metrics().items()
        ]
    end_time = results[-1].ended
    return RunRecord(
        f"{ROOT_RUN_KEY}/{name}",
        name,
        end_time,
        end_time,
        params=flatten_dict(config.dump()),
        metrics=metrics,
    )
