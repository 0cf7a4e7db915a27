"""Export of a weight search's points, as `points.csv` and as MLflow runs."""

import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from newstune.core.array_types import Floats, Ints
from newstune.core.config import flatten_dict
from newstune.core.file_io import atomic_write
from newstune.metrics.coreference import METRICS
from newstune.search.settings.weight_space import WeightSpace
from newstune.search.tracking.runs import (
    KIND_TAG,
    RANK_TAG,
    MetricPoint,
    RunRecord,
    format_sortable_number,
    to_metric_points,
)
from newstune.search.tracking.tracker import ROOT_RUN_KEY
from newstune.search.weight_search.evaluator import StepFunction
from newstune.search.weight_search.selection import EvaluatedPoints
from newstune.search.weight_search.summary import FOUND_WEIGHTS_ROW, WeightSummary

_PAPER_WEIGHT_NAMES = ("k_m", "k_c", "k_l", "k_s", "k_n")
_LOGGED_POINT_COUNT = 10
_CURVE_STEPS = 100


def write_points(path: Path, space: WeightSpace, evaluated: EvaluatedPoints) -> None:
    """Write a row for each point. Where K_L differs by content type, `k_l` is its mean."""
    extra_axes = [name for name in space.axes if name.lower() not in _PAPER_WEIGHT_NAMES]
    columns: dict[str, Floats | Ints] = {}
    formats = {}
    for name in (*_PAPER_WEIGHT_NAMES, *extra_axes):
        direction = space.terms.get_direction(name)
        mean = direction / direction.sum()
        columns[name] = space.origin @ mean + evaluated.points @ (space.directions @ mean)
        formats[name] = "%.10g"
    for metric in METRICS:
        columns[metric] = evaluated.get_scores(metric)
        formats[metric] = "%.4f"

    header = [*_PAPER_WEIGHT_NAMES, *METRICS, *extra_axes]
    if (evaluated.link_thresholds != 0.5).any():
        header.append("link_threshold")
        columns["link_threshold"] = evaluated.link_thresholds
        formats["link_threshold"] = "%.10g"
    if evaluated.unproven_counts.any():
        header.append("unproven")
        columns["unproven"] = evaluated.unproven_counts
        formats["unproven"] = "%d"

    table = np.column_stack([columns[name] for name in header])
    row_format = [formats[name] for name in header]
    with atomic_write(path) as temp_path:
        np.savetxt(temp_path, table, row_format, ",", header=",".join(header), comments="")


def sample_curve_metrics(curves: Mapping[str, StepFunction]) -> list[MetricPoint]:
    """Sample each response curve as an MLflow metric, whose integer step is 100 * weight."""
    metrics: list[MetricPoint] = []
    for name, curve in curves.items():
        weights = np.linspace(curve.edges[0], curve.edges[-1], _CURVE_STEPS + 1)
        for weight in np.unique(weights.round(2)).tolist():
            interval = np.searchsorted(curve.edges[1:-1], weight, side="right")
            metrics.append((f"response.{name}", float(curve.values[interval]), round(100 * weight)))
    return metrics


def build_child_runs(
    space: WeightSpace, evaluated: EvaluatedPoints, summary: WeightSummary, extension_count: int
) -> Iterator[RunRecord]:
    """Yield MLflow runs for the selected weights, the baselines, the ablations and the top points.

    Each extension of the search gets new runs, since MLflow params are immutable.
    """
    now = time.time()
    suffix = f", extension {extension_count}" if extension_count else ""
    comparisons = dict(summary.comparisons)
    if summary.cross_validated:
        comparisons["cross_validated"] = summary.cross_validated

    for name in summary.comparisons[summary.tuning[0]].systems:
        scores = {}
        for split, comparison in comparisons.items():
            if name in comparison.systems:
                scores[split] = comparison.systems[name].dump()
        metrics = to_metric_points(scores)
        params = flatten_dict(summary.weights.dump()) if name == FOUND_WEIGHTS_ROW else {}
        kind = "winner" if name == FOUND_WEIGHTS_ROW else "baseline"
        key = f"{ROOT_RUN_KEY}/{name}{suffix}"
        tags = {KIND_TAG: kind}
        run_name = f"{kind}: {name}{suffix}"
        yield RunRecord(key, run_name, now, now, params=params, metrics=metrics, tags=tags)

    for rank, index in enumerate(_get_top_point_indices(evaluated, summary), 1):
        params = flatten_dict(space.to_weights(evaluated.points[index]).dump())
        params["link_threshold"] = float(evaluated.link_thresholds[index])
        metrics = [
            (f"tuning.{name}", float(evaluated.get_scores(name)[index]), 0) for name in METRICS
        ]
        key = f"{ROOT_RUN_KEY}/top {rank}{suffix}"
        tags = {KIND_TAG: "point", RANK_TAG: format_sortable_number(rank)}
        run_name = f"top point {rank:02}{suffix}"
        yield RunRecord(key, run_name, now, now, params=params, metrics=metrics, tags=tags)


def _get_top_point_indices(evaluated: EvaluatedPoints, summary: WeightSummary) -> list[int]:
    """Return the indices of the best distinct points. A sweep evaluates some points twice."""
    distinct: dict[bytes, int] = {}
    for index in evaluated.rank_points(summary.objective):
        distinct.setdefault(evaluated.points[index].tobytes(), int(index))
        if len(distinct) == _LOGGED_POINT_COUNT:
            break
    return list(distinct.values())
