"""The tables of a weight search's report."""

from dataclasses import replace

from newstune.core.config import flatten_numbers
from newstune.core.progress import format_duration
from newstune.core.tables import Table, format_mean_std
from newstune.metrics.coreference import METRICS
from newstune.metrics.intervals import compute_mean_and_std
from newstune.metrics.verdicts import format_difference
from newstune.search.weight_search.report.verdict import (
    describe_selected_weights,
    format_weight_verdict,
    get_deciding_comparison_name,
    get_exported_model_score,
    get_held_out_comparisons,
)
from newstune.search.weight_search.summary import SystemComparison, WeightSummary


def build_weight_tables(summary: WeightSummary) -> list[Table]:
    """Return the tables of `summary`, in report order."""
    tables = [
        _build_weight_table(summary),
        *_build_gain_tables(summary),
        *_build_threshold_tables(summary),
        _build_tuning_table(summary),
    ]
    if summary.cross_validated:
        tables.append(_build_comparison_table(summary.cross_validated, summary))
    for split, comparison in summary.comparisons.items():
        if split not in summary.tuning:
            tables.append(_build_comparison_table(comparison, summary))
    return tables + build_match_tables(summary)


def build_main_weight_table(summary: WeightSummary) -> Table:
    """Return the comparison that decides the verdict, or the tuning scores if nothing is held out.

    Its note also gives the selected weights, and says if the search is unfinished or unproven.
    """
    deciding_name = get_deciding_comparison_name(summary)
    if deciding_name is None:
        table = _build_tuning_table(summary)
        notes = list(summary.corpus_warnings)
    else:
        table = _build_comparison_table(get_held_out_comparisons(summary)[deciding_name], summary)
        notes = [table.note]
    notes.append(describe_selected_weights(summary))
    has_unproven_points = summary.proof is not None and summary.proof.unproven_points > 0
    if not summary.finished or summary.solves["unproven"] or has_unproven_points:
        notes.append(_describe_proofs(summary))
    return replace(table, note="\n".join(notes))


def build_match_tables(summary: WeightSummary) -> list[Table]:
    """Return the span-matched and type-matched scores, or no table without event types."""
    if not summary.type_matched:
        return []
    rows = []
    for split in summary.type_matched:
        usage = "chose the weights" if split in summary.tuning else "held out"
        rows.append([f"{split} ({usage})", "span-matched", *summary.span_matched[split].values()])
        rows.append([f"{split} ({usage})", "type-matched", *summary.type_matched[split].values()])
    note = "Span-matched is the score of Choubey et al. Type-matched is KBP's official one."
    if summary.types != "all":
        note += f" Only the 18 event types of {summary.types} count."
    note = "\n".join([note, *summary.corpus_warnings])
    title = "The found weights, with mentions matched by span, and by span and event type"
    return [Table(title, ["", "", *METRICS, "mention F1"], rows, note)]


def _build_weight_table(summary: WeightSummary) -> Table:
    solves = summary.solves
    duration = format_duration(summary.time.seconds)
    notes = [
        format_weight_verdict(summary),
        f"{summary.points:,} points by {summary.method} in {duration}.",
        f"Solves: {solves['branching_solves']:,.0f} by branching, with parts left to Gurobi "
        f"({solves['gurobi_solves']:,.0f}) and CBC ({solves['cbc_solves']:,.0f}, of which "
        f"{solves['fallbacks']:,.0f} fell back).",
        _describe_proofs(summary),
    ]
    postprocessing = summary.decisions
    if postprocessing and (postprocessing.slope, postprocessing.intercept) != (1, 0):
        notes.append(
            f"Calibration: a pair's log odds are multiplied by {postprocessing.slope:.2f}, "
            f"and moved by {postprocessing.intercept:+.2f}."
        )
    for stage, ids in summary.overlaps.items():
        notes.append(f"The {stage} model was trained on {len(ids)} of the scored documents.")

    weights = flatten_numbers(summary.weights.dump())
    link_threshold = postprocessing.link_threshold if postprocessing else summary.link_threshold
    weights["link_threshold"] = link_threshold or 0.5
    row = [f"{weight:.4g}" for weight in weights.values()]
    title = f"The found weights, by {summary.objective} on {summary.chosen_on}"
    return Table(title, list(weights), [row], "\n".join(notes))


def _build_gain_tables(summary: WeightSummary) -> list[Table]:
    if summary.link_threshold is None:  # its `importance` has another meaning
        return []
    rows = [[name, f"{gain:+.2f}"] for name, gain in summary.importance.items() if gain]
    title = f"What each weight gains over 0, on {summary.chosen_on} (biased upwards)"
    note = "The other weights stay as chosen, and the link threshold is tuned again."
    return [Table(title, ["", summary.objective], rows, note)] if rows else []


def _describe_proofs(summary: WeightSummary) -> str:
    sentences = []
    if not summary.finished:
        sentences.append(
            "NOT FINISHED: this is the best so far. The same command resumes, with a larger "
            "--budget if that is used up."
        )
    unproven_count = summary.solves["unproven"]
    if unproven_count:
        sentences.append(f"NOT PROVEN: {unproven_count:,.0f} clusterings.")
    else:
        sentences.append("Every score here and in points.csv is of proven optima.")
    proof = summary.proof
    if proof and proof.unproven_points:
        sentences.append(
            f"The winner is {'proven' if proof.winner else 'not proven'}, and "
            f"{proof.top_points_proven} of the top {proof.top_points} points are. points.csv marks "
            f"{proof.unproven_points:,} points, whose true scores may be higher or lower."
        )
    truncated_count = summary.solves.get("cut_short")
    if truncated_count:
        sentences.append(
            f"{truncated_count:,.0f} low-effort intermediate solves ended without a proof."
        )
    return " ".join(sentences)


def _build_threshold_tables(summary: WeightSummary) -> list[Table]:
    if not summary.thresholds or not summary.decisions:
        return []
    title = f"{summary.objective} on {summary.chosen_on}, by the threshold for a mention"
    note = f"{summary.decisions.threshold:g} was chosen. The ILP has no structure terms here."
    return [Table(title, list(summary.thresholds), [list(summary.thresholds.values())], note)]


def _build_tuning_table(summary: WeightSummary) -> Table:
    rows = [[split, *summary.scores[split].values()] for split in summary.tuning]
    title = f"Their {summary.match}-matched scores on the splits that chose them (biased upwards)"
    return Table(title, ["", *METRICS], rows)


def _get_comparison_label(comparison: SystemComparison, summary: WeightSummary) -> str:
    for split, split_comparison in summary.comparisons.items():
        if split_comparison is comparison:
            return f"{split}, held out"
    return f"{summary.chosen_on}, cross-validated"


def _build_comparison_table(comparison: SystemComparison, summary: WeightSummary) -> Table:
    rows = []
    for name, system in comparison.systems.items():
        lead = format_difference(system.lead) if system.lead else None
        rows.append([name, *system.get_scores().values(), lead])
    note = f"{comparison.documents} documents in {comparison.groups} groups."
    if comparison is summary.cross_validated:
        note += " Each fold is scored with the choices that were made without it."
    mention_f1 = comparison.details["mention_f1"]
    if mention_f1 < 100:
        note += f" Mention F1 is {mention_f1:.1f}."
    note += _describe_uncertainty(comparison, summary.objective)
    model_score = get_exported_model_score(summary, comparison)
    if model_score is not None:
        note += f" The exported model/ is the first seed, with {model_score:.2f}."
    note = "\n".join([note, *summary.corpus_warnings])
    columns = ["", *METRICS, f"found weights' lead in {summary.objective} [95%]"]
    label = _get_comparison_label(comparison, summary)
    title = f"{label}, with {summary.mentions} mentions, {summary.match}-matched"
    return Table(title, columns, rows, note)


def _describe_uncertainty(comparison: SystemComparison, metric: str) -> str:
    note = ""
    if comparison.interval and comparison.interval.low is not None:
        note += f"\nThe found weights' {metric}, with its 95% interval: {comparison.interval:.1f}."
    if comparison.by_seed:
        means, deviations = compute_mean_and_std(list(comparison.by_seed.values()))
        score = format_mean_std(means[metric], deviations[metric])
        note += f" Over {len(comparison.by_seed)} seeds of the models: {score}."
    return note
