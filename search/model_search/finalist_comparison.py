"""Comparison of the winner with each other finalist on their fresh seeds."""

from collections.abc import Mapping, Sequence
from math import comb

from newstune.core.array_types import Floats
from newstune.inspection.document_counts import DocumentCounts
from newstune.inspection.seed_counts import stack_seed_counts
from newstune.metrics.intervals import Estimate, estimate_differences
from newstune.metrics.verdicts import Verdict, classify_difference
from newstune.search.storage.summaries import FinalistComparison, FinalistLead


def compare_finalists(
    counts_by_candidate: Mapping[int, Sequence[DocumentCounts]], metric: str
) -> FinalistComparison:
    """Estimate the winner's lead over each other finalist.

    The same counts selected the winner, so any pair of finalists could have been the one reported.
    The confidence intervals are therefore simultaneous over all pairs.

    Args:
        counts_by_candidate: The counts of each seed, by candidate id. The winner is first.
        metric: The metric to compare.
    """
    winner_id, *other_ids = counts_by_candidate
    reference_counts = counts_by_candidate[winner_id][0]
    winner_counts = stack_seed_counts(counts_by_candidate[winner_id])
    pair_count = comb(len(counts_by_candidate), 2)

    def compute_metric(totals: Floats) -> dict[str, float]:
        return {metric: reference_counts.scorer(totals)[metric]}

    leads = []
    for other_id in other_ids:
        other_counts = stack_seed_counts(counts_by_candidate[other_id])
        lead = estimate_differences(
            winner_counts, other_counts, reference_counts.groups, compute_metric, pair_count
        )[metric]
        if min(len(counts_by_candidate[winner_id]), len(counts_by_candidate[other_id])) < 2:
            lead = Estimate(lead.value, None, None)  # the variance between seeds is unknown
        is_clear = classify_difference(lead) is Verdict.AHEAD
        leads.append(
            FinalistLead(
                value=lead.value, low=lead.low, high=lead.high, over=other_id, clear=is_clear
            )
        )
    return FinalistComparison(
        documents=len(reference_counts.groups),
        groups=len(set(reference_counts.groups)),
        leads=leads,
    )
