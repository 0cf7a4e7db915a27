"""Plots of the tuning score as a function of the weights, around the selected point."""

import itertools
import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from newstune.core.array_types import Floats
from newstune.search.reports.glossary import WEIGHT_DESCRIPTIONS, get_metric_display_name
from newstune.search.settings.weight_space import WeightSpace
from newstune.search.weight_search.evaluator import StepFunction

_MAX_COLUMNS = 5
_PANEL_INCHES = 2.3  # the width and height of a panel


def _format_score_label(metric: str) -> str:
    return f"tuning {get_metric_display_name(metric)}, in percent"


def _format_weight_label(name: str) -> str:
    description = WEIGHT_DESCRIPTIONS.get(name.lower().partition(".")[0])
    return f"{name}\n{description}" if description else name


def _create_panels(panel_count: int, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    column_count = min(panel_count, _MAX_COLUMNS)
    row_count = math.ceil(panel_count / _MAX_COLUMNS)
    figure = Figure(
        (_PANEL_INCHES * column_count + 0.8, _PANEL_INCHES * row_count + 0.6), layout="constrained"
    )
    panels = list(figure.subplots(row_count, column_count, sharey=sharey, squeeze=False).flat)
    for unused_panel in panels[panel_count:]:
        unused_panel.remove()
    return figure, panels[:panel_count]


def plot_response_curves(curves: Mapping[str, StepFunction], point: Floats, metric: str) -> Figure:
    """Plot the score along each axis, with the other weights fixed at `point`."""
    figure, panels = _create_panels(len(curves), sharey=True)
    for panel, (name, curve), selected_value in zip(panels, curves.items(), point, strict=True):
        panel.stairs(curve.values, curve.edges, baseline=None, color="#0072b2")
        panel.axvline(selected_value, color="#d55e00", linestyle="--", linewidth=1)
        panel.set(xlabel=_format_weight_label(name))
    figure.supylabel(_format_score_label(metric), fontsize="medium")
    figure.suptitle("Each weight alone; the dashed line is its chosen value", fontsize="medium")
    return figure


def plot_heat_maps(space: WeightSpace, scores: Floats, point: Floats, metric: str) -> Figure | None:
    """Plot the slice of the grid through `point`, for each pair of axes.

    Returns:
        The figure, or None if fewer than two axes have several values.
    """
    names = list(space.axes)
    ticks = [axis.get_values() for axis in space.axes.values()]
    varied_axes = [axis for axis in range(len(names)) if len(ticks[axis]) > 1]
    pairs = list(itertools.combinations(varied_axes, 2))
    if not pairs:
        return None

    grid = scores.reshape([len(axis_ticks) for axis_ticks in ticks])
    selected_indices = [
        int(np.abs(axis_ticks - value).argmin())
        for axis_ticks, value in zip(ticks, point, strict=True)
    ]
    slices = []
    for x, y in pairs:
        index: list[int | slice] = list(selected_indices)
        index[x] = index[y] = slice(None)
        slices.append(grid[tuple(index)])
    scale = Normalize(min(map(np.min, slices)), max(map(np.max, slices)))

    figure, panels = _create_panels(len(pairs))
    for panel, (x, y), slice_scores in zip(panels, pairs, slices, strict=True):
        mesh = panel.pcolormesh(ticks[x], ticks[y], slice_scores.T, norm=scale, cmap="viridis")
        panel.plot(point[x], point[y], marker="o", color="white", markeredgecolor="black")
        panel.set(xlabel=_format_weight_label(names[x]), ylabel=_format_weight_label(names[y]))
    figure.colorbar(mesh, ax=panels, label=_format_score_label(metric))
    return figure
