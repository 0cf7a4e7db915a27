"""The tables of a model search's report."""

from pathlib import Path

from newstune.core.progress import format_duration
from newstune.core.tables import Table, format_mean_std
from newstune.metrics.verdicts import format_difference
from newstune.search.model_search.verdict import (
    format_race_conditions,
    format_race_verdict,
    get_winner_leads,
)
from newstune.search.reports.published_results import (
    CONTENT_F1,
    FIRST_STAGE_BLANC,
    SPEECH_F1,
    VOTING_BLANC,
)
from newstune.search.storage.summaries import (
    CROSS_VALIDATED,
    EnsembleSummary,
    ModelSummary,
    Scores,
    SeedScores,
)

_DISPLAYED_METRICS = (
    "f1",
    "macro_f1",
    "micro_f1",
    "blanc",
    "blanc_fc",
    "blanc_sp",
    "blanc_ss",
    "blanc_nc",
    "directed_f1",
    "singleton_f1",
    "mention_f1",
    "mention_precision",
    "mention_recall",
    "typed_f1",
)
_CHOUBEY_LABEL = "Choubey et al. 2020, test"
_ARAKI_LABEL = "Araki et al. 2014, on another corpus (IC)"
_BEST_BLANCS = FIRST_STAGE_BLANC | {"sp": max(VOTING_BLANC.values())}

# By corpus and metric: the label and the scores of the published result.
_PUBLISHED_ROWS: dict[tuple[str, str], tuple[str, Scores]] = {
    ("newsdiscourse", "macro_f1"): (_CHOUBEY_LABEL, CONTENT_F1["document_encoding"]),
    ("newsdiscourse", "f1"): (_CHOUBEY_LABEL, {"f1": max(SPEECH_F1.values())}),
    ("hieve", "blanc"): (_ARAKI_LABEL, {f"blanc_{name}": f1 for name, f1 in _BEST_BLANCS.items()}),
}


def build_race_tables(summary: ModelSummary) -> list[Table]:
    """Return the tables of `summary`, in report order."""
    tables = [_build_config_table(summary), _build_winner_table(summary)]
    if get_winner_leads(summary):
        tables.append(_build_lead_table(summary))
    if summary.ensemble_choice:
        tables.append(_build_latency_table(summary, summary.ensemble_choice))
    if summary.labels and summary.metric == "macro_f1":
        tables.append(_build_label_table(summary, summary.labels))
    return tables


def _build_config_table(summary: ModelSummary) -> Table:
    keys = list(dict.fromkeys(key for config in summary.configs for key in config.values))
    rows = []
    for config in summary.configs:
        values = [_format_value(config.values.get(key, "")) for key in keys]
        rows.append(
            [
                config.number,
                _format_seed_scores(config.fresh),
                _format_seed_scores(config.shared),
                *values,
            ]
        )

    counts = summary.counts
    title = f"Best configs, by {summary.metric} on {summary.chosen_on}: mean ± deviation (seeds)"
    note = (
        f"{counts['configs']} configs and {counts['seeds']} seeds "
        f"in {format_duration(summary.time.seconds)}. "
        f"Stopped early: {counts.get('stopped early', 0)}. Failed: {counts.get('failed', 0)}."
    )
    return Table(title, ["config", "fresh seeds", "shared seeds", *keys], rows, note)


def _format_seed_scores(scores: SeedScores | None) -> str | None:
    return f"{format_mean_std(scores.mean, scores.std)} ({scores.seeds})" if scores else None


def _format_value(value: object) -> str:
    if isinstance(value, list):
        return "+".join(map(str, value)) or "none"
    return str(value)


def _build_winner_table(summary: ModelSummary) -> Table:
    metrics = [name for name in _DISPLAYED_METRICS if name in summary.scores[summary.chosen_on]]
    rows: list[list[object]] = []
    for split in summary.scores:
        label = f"{split} (chose the winner)" if split == summary.chosen_on else split
        rows.append([label, *(_format_score_with_std(summary, split, name) for name in metrics)])
    for label, scores in _build_extra_rows(summary):
        rows.append([label, *(scores.get(name) for name in metrics)])
    title = f"The winner: config {summary.winner}"
    return Table(title, ["", *metrics], rows, "\n".join(_build_winner_notes(summary)), digits=1)


def _format_score_with_std(summary: ModelSummary, split: str, metric: str) -> str:
    return format_mean_std(summary.scores[split][metric], summary.spread.get(split, {}).get(metric))


def _build_extra_rows(summary: ModelSummary) -> list[tuple[str, Scores]]:
    rows = []
    for seed, by_split in list(summary.by_seed.items())[:1]:
        rows += [(f"{split}, model/ (seed {seed})", scores) for split, scores in by_split.items()]
    if summary.cross_validated:
        rows.append((f"{summary.chosen_on}, epoch cross-validated", summary.cross_validated))
    for split, scores in summary.ensemble.items():
        if split == CROSS_VALIDATED:
            rows.append((f"{summary.chosen_on}, ensemble, its choice cross-validated", scores))
        else:
            rows.append((f"{split}, ensemble", scores))
    if (summary.corpus, summary.metric) in _PUBLISHED_ROWS:
        rows.append(_PUBLISHED_ROWS[summary.corpus, summary.metric])
    return rows


def _build_winner_notes(summary: ModelSummary) -> list[str]:
    notes = []
    if len(summary.by_seed) > 1:
        notes.append(f"A row with ± is the mean of {len(summary.by_seed)} fresh seeds.")
    if summary.interval and summary.interval.low is not None:
        notes.append(
            f"{summary.metric} on {summary.chosen_on}, with its 95% interval over fresh seeds: "
            f"{summary.interval:.1f}."
        )
    if summary.chosen_by_fold:
        notes.append(
            f"Each test fold was scored by a config chosen without it: {summary.chosen_by_fold}."
        )
    return notes + summary.corpus_warnings


def _build_lead_table(summary: ModelSummary) -> Table:
    rows = [[name, format_difference(lead)] for name, lead in get_winner_leads(summary).items()]
    title = f"The winner's lead in {summary.metric}, on {summary.chosen_on}"
    note = f"{format_race_verdict(summary)}\n{format_race_conditions(summary)}"
    return Table(title, ["over", "lead [95%]"], rows, note)


def _build_latency_table(summary: ModelSummary, choice: EnsembleSummary) -> Table:
    splits = list(summary.scores)
    winner_scores, ensemble_scores = dict(summary.scores), dict(summary.ensemble)
    if CROSS_VALIDATED in summary.ensemble:
        ensemble_scores[summary.chosen_on] = summary.ensemble[CROSS_VALIDATED]
        winner_scores[summary.chosen_on] = (
            summary.cross_validated or winner_scores[summary.chosen_on]
        )
    rows = []
    for name, scores, network_count in [
        ("winner", winner_scores, 1),
        ("ensemble", ensemble_scores, len(choice.members)),
    ]:
        latency = summary.prediction[name]
        encoders = ", ".join(Path(encoder).name for encoder in latency.encoders)
        by_split = [scores[split][summary.metric] for split in splits]
        rows.append([name, *by_split, 1000 * latency.seconds, network_count, encoders])

    latency = summary.prediction["winner"]
    notes = [f"The ensemble was chosen from {choice.candidates} trained seeds."]
    if choice.gain:
        notes.append(
            f"On {summary.chosen_on}, that choice and all epochs are cross-validated over groups "
            "of documents. The ensemble's gain there, over the winner's trained seeds, is "
            f"{format_difference(choice.gain)}. "
            "The race among the configs used all those documents."
        )
    notes.append(
        f"Times are on {latency.device}, with {latency.threads} threads and the model loaded."
    )
    columns = ["", *splits, "ms an article", "networks", "encoders"]
    title = f"{summary.metric} against the time to predict"
    return Table(title, columns, rows, "\n".join(notes), digits=1)


def _build_label_table(summary: ModelSummary, labels: list[str]) -> Table:
    splits = list(summary.scores)
    rows = []
    for label in labels:
        rows.append(
            [label, *(_format_score_with_std(summary, split, f"f1_{label}") for split in splits)]
        )
    return Table("The winner's F1 for each label", ["label", *splits], rows)
