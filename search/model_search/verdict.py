"""The verdict of a model search: the winner's leads, and how they were measured."""

from newstune.metrics.intervals import Estimate
from newstune.metrics.verdicts import format_verdict
from newstune.search.reports.glossary import get_metric_display_name
from newstune.search.storage.summaries import ModelSummary


def get_winner_leads(summary: ModelSummary) -> dict[str, Estimate]:
    """Return the winner's score difference to each other finalist, by that finalist's row name.

    Without other finalists, the result is the difference to the runner-up on the shared seeds. It
    has no interval, because those seeds selected both configs from all candidates.
    """
    if summary.finalists and summary.finalists.leads:
        leads = summary.finalists.leads
        return {f"config {lead.over}": Estimate(lead.value, lead.low, lead.high) for lead in leads}
    if len(summary.configs) < 2:
        return {}
    winner, runner_up = summary.configs[:2]
    value = summary.lead.value if summary.lead else winner.shared.mean - runner_up.shared.mean
    return {f"config {runner_up.number}": Estimate(value, None, None)}


def format_race_verdict(summary: ModelSummary) -> str:
    """Return one sentence that compares the winner with the runner-up."""
    winner = f"config {summary.winner}"
    for runner_up, lead in get_winner_leads(summary).items():
        metric = f"{get_metric_display_name(summary.metric)} on {summary.chosen_on}"
        return format_verdict(f"the winner, {winner},", f"the runner-up, {runner_up}", lead, metric)
    return f"There is no verdict on {winner}, since no other config finished its seeds."


def format_race_conditions(summary: ModelSummary) -> str:
    """Describe the data that the leads were measured on, and the variance in their intervals."""
    finalists = summary.finalists
    leads = list(get_winner_leads(summary).values())
    if not leads:
        return f"The search tried {summary.counts['configs']:,} of its configs."
    caveat = "The same seeds and documents chose the winner, so a lead tends to be too high."
    if summary.chosen_by_fold:
        return f"{caveat} Nested folds train no finalists on fresh seeds, so it has no interval."
    if finalists is None or leads[0].low is None:
        return (
            f"{caveat} An interval needs two finalists with two or more fresh seeds each, and a "
            "validation split of two or more groups."
        )
    return (
        f"{caveat} Its 95% interval allows for that choice among {len(leads) + 1} finalists. It "
        f"counts the variance between fresh seeds, and between the {finalists.groups:,} groups of "
        f"the {finalists.documents:,} documents of {summary.chosen_on}."
    )
