"""The plots of a model search: progress, learning curves and parameter importance."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from newstune.search.racing.race import Race
from newstune.search.racing.replicates import ReplicateResult
from newstune.search.reports.glossary import get_metric_display_name

_BLUE = "#0072b2"
_GREY = "#b8bec6"
_ORANGE = "#d55e00"
_FIGURE_INCHES = (7, 3.6)
_MAX_CURVES = 200


def build_race_figures(race: Race, importances: Mapping[str, float]) -> dict[str, Figure]:
    """Return the figures for which there is data, by file name."""
    figures = {"best-score-against-compute": _plot_progress(race)}
    if any(len(replicate.history) > 1 for replicate in race.replicates):
        figures["learning-curves"] = _plot_learning_curves(race)
    if importances:
        figures["parameter-importance"] = _plot_importances(importances)
    return figures


def _format_score_label(race: Race) -> str:
    return f"validation {get_metric_display_name(race.metric)}, in percent"


def _create_figure() -> tuple[Figure, Axes]:
    figure = Figure(_FIGURE_INCHES, layout="constrained")
    return figure, figure.subplots()


def _plot_progress(race: Race) -> Figure:
    minutes = np.cumsum([replicate.seconds for replicate in race.replicates]) / 60
    scores = [np.nan if replicate.error else replicate.score for replicate in race.replicates]
    best_so_far = np.fmax.accumulate(scores)
    figure, axes = _create_figure()
    axes.scatter(minutes, scores, s=12, color=_GREY, label="one seed")
    axes.step(minutes, best_so_far, where="post", color=_BLUE, label="best so far")
    axes.set(xlabel="minutes of training, over all workers", ylabel=_format_score_label(race))
    axes.legend(loc="lower right")
    return figure


def _plot_learning_curves(race: Race) -> Figure:
    stride = 1 + len(race.replicates) // _MAX_CURVES
    shown = race.replicates[::stride]
    complete = [replicate for replicate in shown if not replicate.stopped]
    stopped = [replicate for replicate in shown if replicate.stopped]
    winner = race.get_final_ranking()[0]
    figure, axes = _create_figure()
    _draw_curves(axes, complete, race.metric, _GREY, "trained to the end")
    _draw_curves(axes, stopped, race.metric, _ORANGE, "stopped early")
    _draw_curves(
        axes,
        winner.shared_replicates + winner.fresh_replicates,
        race.metric,
        _BLUE,
        "the winner's seeds",
    )
    axes.set(xlabel="epoch", ylabel=_format_score_label(race))
    axes.legend(loc="lower right")
    return figure


def _draw_curves(
    axes: Axes, replicates: Sequence[ReplicateResult], metric: str, color: str, label: str
) -> None:
    """Draw a line for each replicate, with one entry in the legend for them all."""
    for index, replicate in enumerate(replicates):
        curve = [scores[metric] for scores in replicate.history]
        epochs = range(1, len(curve) + 1)
        marker = "." if len(curve) == 1 else ""  # a line of one point is invisible
        legend_entry = label if index == 0 else None
        axes.plot(epochs, curve, color=color, linewidth=1, marker=marker, label=legend_entry)


def _plot_importances(importances: Mapping[str, float]) -> Figure:
    keys = list(reversed(list(importances)))  # bars are drawn from the bottom up
    widths = [importances[key] for key in keys]
    figure, axes = _create_figure()
    axes.barh(range(len(keys)), widths, color=_BLUE, tick_label=keys)
    axes.set(xlabel="fraction of the variation in the score", ylabel="setting")
    return figure
