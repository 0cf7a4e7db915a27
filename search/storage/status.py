"""The status of a search, read from its directory."""

from dataclasses import dataclass, field, replace
from statistics import fmean, stdev
from typing import Any, Final, Literal

from newstune.core.file_io import read_text
from newstune.core.progress import format_duration
from newstune.core.tables import Table, format_mean_std
from newstune.search.racing.replicates import Candidate
from newstune.search.storage.filenames import CRASH_TRACEBACK_FILE, EXTENSION_SKIPPED_MARKER
from newstune.search.storage.heartbeat import Heartbeat
from newstune.search.storage.reader import SearchReader

type State = Literal["running", "finished", "stopped", "killed", "failed"]

_MAX_LEADERS: Final = 5
_MAX_DISPLAYED_FAILURES: Final = 10


@dataclass(frozen=True)
class Leader:
    """A top-ranked config, or the best weights of a weight search.

    Attributes:
        config: The config's number, or None in a weight search.
        mean: The mean validation score over its seeds.
        std: The standard deviation over its seeds, or None with one seed.
        seeds: The number of seeds.
        values: The searched parameter values, or the weights.
        fresh: Whether these are a finalist's fresh seeds, which rank it above the other configs.
    """

    config: int | None
    mean: float
    std: float | None
    seeds: int
    values: dict[str, Any]
    fresh: bool = False


@dataclass(frozen=True)
class Failure:
    """A failed replicate, or a failure of the search itself if `config` and `seed` are None."""

    config: int | None
    seed: int | None
    reason: str


@dataclass(frozen=True)
class Status:
    """The status of a search. `print` formats it; `dataclasses.asdict` gives the command's JSON.

    Attributes:
        kind: `profiler`, `pairs`, `triggers`, `weights` or `all`.
        state: `running`, `finished`, `stopped`, `killed` or `failed`.
        finished: Whether `state` is `finished`.
        configs: The number of configs started; in a weight search, the points of its last export.
        seeds: The number of training runs that have ended.
        metric: The name of the metric that the search maximizes.
        best: The first leader's mean `metric` on the validation data.
        seconds: The search's elapsed time, as counted against a budget.
        progress: The progress message of a running search, or the last one of a killed search.
        share_done: The completed fraction of the step in `progress`.
        seconds_left: The estimated remaining time of that step.
        leaders: The best configs, best first.
        failures: The failed training runs, and the error that aborted the search, if any.
        searches: The status of each stage of `search all`.
        extension: The state of a finished search's unfinished extension, if it has one. `state`
            is the same, or `finished` once the search's original command has been run again.
        warnings: The export's warnings about the corpus.
    """

    kind: str
    state: State
    finished: bool
    configs: int = 0
    seeds: int = 0
    metric: str | None = None
    best: float | None = None
    seconds: float = 0
    progress: str | None = None
    share_done: float | None = None
    seconds_left: float | None = None
    leaders: list[Leader] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    searches: dict[str, Status] = field(default_factory=dict)
    extension: State | None = None
    warnings: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        counts_text = f"{self.configs:,} configs and {self.seeds:,} seeds"
        if self.kind == "weights":
            counts_text = f"{self.configs:,} points exported"
        lines = [
            f"Search {self.kind}: {self.state}. {counts_text} in {format_duration(self.seconds)}."
        ]
        lines += self.warnings
        if self.progress:
            lines.append(self.progress)
        if self.state not in ("running", "finished"):
            lines.append("The same command resumes it.")
            if self.kind == "weights":  # a model search ends by itself when its budget is used up
                lines.append("If it has used up its --budget, increase that.")
        if self.extension:
            lines.append(
                f"Its extension: {self.extension}. Until that finishes, the export is that of the "
                "finished search."
            )
        parts = ["\n".join(lines), *self.searches.values()]
        if self.leaders:
            parts.append(self._build_leader_table())
        if self.failures:
            rows = [[failure.config, failure.seed, failure.reason] for failure in self.failures]
            title = f"Failures: {len(rows):,}"
            parts.append(
                Table(title, ["config", "seed", "reason"], rows[-_MAX_DISPLAYED_FAILURES:])
            )
        return "\n\n".join(map(str, parts))

    def _build_leader_table(self) -> Table:
        keys = list(dict.fromkeys(key for leader in self.leaders for key in leader.values))
        rows = []
        for leader in self.leaders:
            values = [str(leader.values.get(key, "")) for key in keys]
            seeds = f"{leader.seeds} fresh" if leader.fresh else leader.seeds
            rows.append([leader.config, format_mean_std(leader.mean, leader.std), seeds, *values])
        return Table("Leaders", ["config", f"{self.metric} ± deviation", "seeds", *keys], rows)


def read_status(reader: SearchReader) -> Status:
    """Return the status of the search that `reader` reads."""
    status = replace(_read_base_status(reader), warnings=reader.summary.get("corpus_warnings", []))
    if reader.is_race:
        status = _add_race_status(status, reader)
    elif reader.kind == "all":
        status = _add_stage_statuses(status, reader)
    elif reader.kind == "weights" and reader.summary:
        status = _add_weight_status(status, reader.summary)
    return replace(status, best=status.leaders[0].mean) if status.leaders else status


def _read_base_status(reader: SearchReader) -> Status:
    last_run_status = _get_last_run_status(reader)
    finished_status = Status(reader.kind, "finished", True, share_done=1, seconds_left=0)
    if not reader.has_unfinished_extension:
        is_finished = reader.is_finished and last_run_status.state != "running"
        return finished_status if is_finished else last_run_status
    if (reader.directory / EXTENSION_SKIPPED_MARKER).exists():
        return replace(finished_status, extension="stopped")
    return replace(last_run_status, extension=last_run_status.state)


def _get_last_run_status(reader: SearchReader) -> Status:
    """Return the status of the last command, assuming that it did not finish the search."""
    heartbeat = Heartbeat.read(reader.directory)
    is_running = heartbeat is not None and heartbeat.is_alive
    if heartbeat:
        return Status(
            reader.kind,
            "running" if is_running else "killed",
            False,
            progress=heartbeat.text,
            share_done=heartbeat.share,
            seconds_left=heartbeat.seconds_left if is_running else None,
        )
    traceback_path = reader.directory / CRASH_TRACEBACK_FILE
    if not traceback_path.is_file():
        return Status(reader.kind, "stopped", False)
    reason = read_text(traceback_path).strip().rpartition("\n")[2]
    return Status(reader.kind, "failed", False, failures=[Failure(None, None, reason)])


def _add_race_status(status: Status, reader: SearchReader) -> Status:
    race = reader.replay_race(with_epochs=False, as_exported=status.finished)
    failures = [
        Failure(replicate.number, replicate.seed, replicate.error)
        for replicate in race.replicates
        if replicate.error
    ]
    return replace(
        status,
        configs=len(race.candidates),
        seeds=len(race.replicates),
        metric=reader.metric,
        seconds=race.elapsed_seconds,
        leaders=[
            _build_leader(candidate, race.is_finished)
            for candidate in race.get_final_ranking()[:_MAX_LEADERS]
        ],
        failures=failures + status.failures,
    )


def _build_leader(candidate: Candidate, is_confirmed: bool) -> Leader:
    is_fresh = is_confirmed and bool(candidate.fresh_replicates)
    replicates = candidate.fresh_replicates if is_fresh else candidate.shared_replicates
    scores = [replicate.score for replicate in replicates]
    std = stdev(scores) if len(scores) > 1 else None
    return Leader(candidate.number, fmean(scores), std, len(scores), candidate.values, is_fresh)


def _add_weight_status(status: Status, summary: dict[str, Any]) -> Status:
    """Add the best weights, scored on the last tuning split, which by default is dev."""
    metric = summary["objective"]
    split = summary["tuning"][-1]
    std = summary.get("spread", {}).get(split, {}).get(metric)
    seed_count = max(len(summary.get("by_seed", ())), 1)
    leader = Leader(None, summary["scores"][split][metric], std, seed_count, summary["weights"])
    seconds = summary["time"]["seconds"]
    return replace(
        status, configs=summary["points"], metric=metric, seconds=seconds, leaders=[leader]
    )


def _add_stage_statuses(status: Status, reader: SearchReader) -> Status:
    searches = {name: read_status(stage) for name, stage in reader.open_stages().items()}
    race_statuses = [stage for stage in searches.values() if stage.kind != "weights"]
    last_stage = searches.get("weights", status)
    if status.finished and status.extension:  # the weight search may be ahead of the export
        exported_status = _add_weight_status(status, reader.summary["searches"]["weights"])
        last_stage = replace(exported_status, best=exported_status.leaders[0].mean)
    return replace(
        status,
        configs=sum(stage.configs for stage in race_statuses),
        seeds=sum(stage.seeds for stage in race_statuses),
        metric=last_stage.metric,
        best=last_stage.best,
        seconds=sum(stage.seconds for stage in searches.values()),
        searches=searches,
    )
