"""Table 10 of Choubey et al. (2020): the effect of content types on the coreference ILP."""

from newstune.core.tables import Table
from newstune.search.reports.published_results import COREFERENCE_AVG
from newstune.search.weight_search.report.tables import build_match_tables
from newstune.search.weight_search.summary import WeightSummary

_METRICS = ("b3", "ceaf_e", "muc", "blanc", "avg")
_KBP_YEARS = ("2016", "2017")


def build_coreference_tables(summary: WeightSummary) -> list[Table]:
    """Build table 10 for each held-out split of a weight search, and for each KBP year."""
    splits = [
        name for name in summary.comparisons if name in _KBP_YEARS or name not in summary.tuning
    ]
    return [_build_split_table(summary, split) for split in splits] + build_match_tables(summary)


def _build_split_table(summary: WeightSummary, split: str) -> Table:
    comparison = summary.comparisons[split]
    years = [split] if split in _KBP_YEARS else _KBP_YEARS
    rows = []
    for system, published_by_year in COREFERENCE_AVG.items():
        scores = comparison.systems[system].get_scores()
        measured_scores = [scores[metric] for metric in _METRICS]
        published_scores = [published_by_year[year] for year in years]
        rows.append([system, *measured_scores, *published_scores])

    notes = [f"Mention F1 is {comparison.details['mention_f1']:.1f}."]
    for stage, document_ids in summary.overlaps.items():
        notes.append(f"The {stage} model was trained on {len(document_ids)} scored documents.")
    split_role = "which chose the weights" if split in summary.tuning else "held out"
    title = (
        f"Table 10: {split} ({split_role}), {summary.mentions} mentions, {summary.match}-matched"
    )
    columns = ["", *_METRICS, *(f"paper's avg, KBP {year}" for year in years)]
    return Table(title, columns, rows, " ".join(notes + summary.corpus_warnings))
