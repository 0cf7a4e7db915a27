"""The first plot of a report: each score difference (lead) with its 95% confidence interval."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from newstune.metrics.intervals import Estimate
from newstune.metrics.verdicts import format_difference

type Leads = Mapping[str, Mapping[str, Estimate]]
"""Score differences, by evaluation set and then by the name of the other system."""

_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9")
_MARKERS = "osD^v"
_INCHES_PER_LEAD = 0.24


def plot_leads(leads: Leads, axis_label: str) -> Figure:
    """Draw a row for each system, with a point and an interval for each set of documents."""
    systems = list(dict.fromkeys(name for by_system in leads.values() for name in by_system))
    height = 1.3 + _INCHES_PER_LEAD * len(systems) * (len(leads) + 0.4)
    figure = Figure((8.5, height), layout="constrained")
    axes = figure.subplots()
    axes.axvline(0, color="#4b535d", linewidth=1)
    offsets = (np.arange(len(leads)) - (len(leads) - 1) / 2) / (len(leads) + 0.4)
    value_labels = {}
    for index, (evaluation_set, by_system) in enumerate(leads.items()):
        color, marker = _COLORS[index % len(_COLORS)], _MARKERS[index % len(_MARKERS)]
        rows = [systems.index(name) + offsets[index] for name in by_system]
        values = [lead.value for lead in by_system.values()]
        axes.scatter(values, rows, color=color, marker=marker, label=evaluation_set, zorder=3)
        for row, lead in zip(rows, by_system.values(), strict=True):
            value_labels[row] = format_difference(lead)
            if lead.low is not None and lead.high is not None:
                axes.hlines(row, lead.low, lead.high, color=color)

    axes.set_yticks(range(len(systems)), systems)
    axes.set(xlabel=axis_label, ylim=(len(systems) - 0.5, -0.5))
    values_axis = axes.secondary_yaxis("right")
    values_axis.set_ticks(list(value_labels), list(value_labels.values()), fontsize="small")
    figure.legend(loc="outside upper center", ncols=min(len(leads), 3), frameon=False)
    return figure
