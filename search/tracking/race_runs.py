"""The MLflow runs of a race: a child run per candidate, and a grandchild run per replicate."""

from newstune.metrics.intervals import compute_mean_and_std
from newstune.search.racing.replicates import Candidate, ReplicateResult
from newstune.search.tracking.runs import KIND_TAG, MetricPoint, RunRecord, format_sortable_number
from newstune.search.tracking.tracker import ROOT_RUN_KEY

_LOSS_KEY = "loss"
_PER_LABEL_PREFIX = "f1_"
_OVERALL_SCORES = slice(1, 5)  # indices into an epoch's metrics, whose first is the loss


def build_candidate_run(
    candidate: Candidate,
    config: dict[str, object],
    latest_replicate: ReplicateResult,
    split: str,
    metric: str,
) -> RunRecord:
    """Build a candidate's run from its replicates so far. A metric's step is the seed count."""
    tags = {KIND_TAG: "config", "status": candidate.status}
    metrics = []
    if candidate.error:
        tags["error"] = candidate.error
    else:
        metrics += _build_mean_metrics(candidate.shared_replicates, split, metric)
        metrics += _build_mean_metrics(candidate.fresh_replicates, f"fresh.{split}", metric)
    return RunRecord(
        key=f"{ROOT_RUN_KEY}/{candidate.number}",
        name=f"config {format_sortable_number(candidate.number)}",
        started=min(
            replicate.start_time for replicate in [latest_replicate, *candidate.shared_replicates]
        ),
        ended=latest_replicate.ended,
        status="FAILED" if candidate.error else "FINISHED",
        params=config,
        metrics=metrics,
        tags=tags,
    )


def _build_mean_metrics(
    replicates: list[ReplicateResult], prefix: str, metric: str
) -> list[MetricPoint]:
    if not replicates:
        return []
    best_epochs = [replicate.get_best_epoch(metric) for replicate in replicates]
    means, stds = compute_mean_and_std(best_epochs)
    values = {name: means[name] for name in list(means)[_OVERALL_SCORES]}
    values[metric] = means[metric]
    if stds:
        values[f"{metric}_std"] = stds[metric]
    seed_count = len(replicates)
    values["seeds"] = seed_count
    return [(f"{prefix}.{name}", value, seed_count) for name, value in values.items()]


def build_replicate_run(replicate: ReplicateResult, split: str, metric: str) -> RunRecord:
    """Build a replicate's run. Its best epoch's metrics are named as in its ancestor runs."""
    metrics = _build_learning_curves(replicate, split)
    if not replicate.error:
        for name, value in replicate.get_best_epoch(metric).items():
            if name != _LOSS_KEY:
                metrics.append((f"{split}.{name}", value, 0))
    usage = {
        "seconds": replicate.seconds,
        "peak_memory_mb": replicate.peak_memory,
        "gpu_utilisation": replicate.utilisation,
    }
    metrics += [(name, value, 0) for name, value in usage.items() if value is not None]
    tags = {
        KIND_TAG: "seed",
        "node": replicate.node,
        "gpus": replicate.gpus,
        "device": replicate.device,
        "stack": str(replicate.stack) if replicate.stack > 1 else None,
        "error": replicate.error,
        "status": "stopped early" if replicate.stopped else None,
    }
    candidate_name = f"config {format_sortable_number(replicate.number)}"
    name_suffix = ", fresh" if replicate.is_fresh else ""
    return RunRecord(
        key=f"{ROOT_RUN_KEY}/{replicate.number}/{replicate.seed}",
        name=f"{candidate_name}, seed {replicate.seed:04}{name_suffix}",
        started=replicate.start_time,
        ended=replicate.ended,
        status="FAILED" if replicate.error else "FINISHED",
        params={"seed": replicate.seed},
        metrics=metrics,
        tags={name: value for name, value in tags.items() if value},
    )


def _build_learning_curves(replicate: ReplicateResult, split: str) -> list[MetricPoint]:
    metrics = []
    for epoch, scores in enumerate(replicate.history, 1):
        for name, value in scores.items():
            if name == _LOSS_KEY:
                metrics.append((name, value, epoch))
            elif not name.startswith(_PER_LABEL_PREFIX):
                metrics.append((f"by_epoch.{split}.{name}", value, epoch))
    return metrics
