"""The verdict of a weight search: whether the structure terms help on held-out documents."""

from typing import Final

from newstune.core.config import flatten_numbers
from newstune.metrics.intervals import Estimate
from newstune.metrics.verdicts import Verdict, classify_difference, format_difference
from newstune.search.reports.glossary import get_metric_display_name
from newstune.search.weight_search.summary import (
    FOUND_WEIGHTS_ROW,
    NO_STRUCTURE_ROW,
    SystemComparison,
    WeightSummary,
)

_CLAIMS: Final = {
    Verdict.AHEAD: "The structure terms help",
    Verdict.BEHIND: "The structure terms lower the score, so the ILP does better without them",
    Verdict.UNDECIDED: "The structure terms show no reliable gain, so within the intervals the ILP "
    "would do as well without them",
    Verdict.NO_INTERVAL: "There are too few documents to tell whether the structure terms help",
}


def get_held_out_comparisons(summary: WeightSummary) -> dict[str, SystemComparison]:
    """Return the comparisons on documents that were not used for selection, by description."""
    comparisons = {}
    for split, comparison in summary.comparisons.items():
        if split not in summary.tuning:
            comparisons[f"on {split}"] = comparison
    if summary.cross_validated:
        comparisons["in cross-validation"] = summary.cross_validated
    return comparisons


def get_deciding_comparison_name(summary: WeightSummary) -> str | None:
    """Return the description of the held-out comparison with the most groups, if there is one."""
    comparisons = get_held_out_comparisons(summary)
    return max(comparisons, key=lambda name: comparisons[name].groups, default=None)


def get_weight_leads(summary: WeightSummary, system: str) -> dict[str, Estimate]:
    """Return the lead of the selected weights over `system` in each held-out comparison."""
    leads = {
        name: comparison.systems[system].lead
        for name, comparison in get_held_out_comparisons(summary).items()
    }
    return {name: lead for name, lead in leads.items() if lead}


def describe_leads(summary: WeightSummary, system: str) -> str:
    """Return a clause that gives the held-out leads of the selected weights over `system`."""
    leads = [
        f"{format_difference(lead)} {name}"
        for name, lead in get_weight_leads(summary, system).items()
    ]
    metric = get_metric_display_name(summary.objective)
    return f'"{FOUND_WEIGHTS_ROW}" lead "{system}" in {metric} by {" and ".join(leads)}'


def judge_structure_terms(summary: WeightSummary) -> Verdict:
    """Return the verdict on the selected weights versus the ILP without structure terms.

    The comparison with the most document groups decides. That choice does not depend on the
    scores, so the verdict has the error rate of a single interval. Another comparison can only
    turn it into `UNDECIDED`, by contradicting it.
    """
    deciding_name = get_deciding_comparison_name(summary)
    if deciding_name is None:
        return Verdict.NO_INTERVAL
    verdicts = {
        name: classify_difference(lead)
        for name, lead in get_weight_leads(summary, NO_STRUCTURE_ROW).items()
    }
    is_contradicted = {Verdict.AHEAD, Verdict.BEHIND} <= set(verdicts.values())
    if is_contradicted or not summary.weights.to_vector().any():
        return Verdict.UNDECIDED
    return verdicts[deciding_name]


def get_exported_model_score(summary: WeightSummary, comparison: SystemComparison) -> float | None:
    """Return the score of `model/`, the first seed. None without a model, or with only one seed."""
    if not comparison.by_seed or not summary.decisions:
        return None
    return next(iter(comparison.by_seed.values()))[summary.objective]


def describe_selected_weights(summary: WeightSummary) -> str:
    """Return a sentence that lists the nonzero weights and the link threshold."""
    weights = flatten_numbers(summary.weights.dump())
    assignments = [f"{name} = {weight:.4g}" for name, weight in weights.items() if weight]
    description = "All the weights at 0"
    if assignments:
        description = f"The weights {', '.join(assignments)}, with all others at 0"
    if summary.link_threshold is not None:
        description += f", and link_threshold = {summary.link_threshold:.4g}"
    return f"{description}." if summary.finished else f"{description}, so far."


def format_weight_verdict(summary: WeightSummary) -> str:
    """Return the first sentence of the report."""
    if summary.link_threshold is None:
        return (
            "There is no verdict, because the release that ran this search did not tune every "
            "system's link threshold: search again with a new --out."
        )
    if not summary.finished:
        return "There is no verdict yet, because the search is not finished."
    if not summary.weights.to_vector().any():
        return (
            "The structure terms show no gain: the tuning documents support none of them, so "
            "every weight is 0."
        )
    claim = _CLAIMS[judge_structure_terms(summary)]
    if not get_held_out_comparisons(summary):
        return f"{claim}: they form one group, and none is held out."
    return f"{claim}: {describe_leads(summary, NO_STRUCTURE_ROW)}."
