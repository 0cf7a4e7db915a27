"""The overview section of a model search's report."""

from pathlib import Path

from newstune.core.tables import format_mean_std
from newstune.search.model_search.verdict import (
    format_race_conditions,
    format_race_verdict,
    get_winner_leads,
)
from newstune.search.reports.glossary import get_metric_display_name
from newstune.search.reports.overview import (
    MAX_LISTED_SETTINGS,
    Overview,
    describe_test_use,
    format_command,
)
from newstune.search.storage.summaries import ModelSummary


def build_race_overview(summary: ModelSummary, directory: Path) -> Overview:
    """Return the overview of `summary`. Its commands refer to the search's `directory`."""
    paragraphs = {
        "Best config": _describe_winner(summary),
        "Scores": _describe_scores(summary),
        "Test split": describe_test_use(summary),
        "Importance": _describe_importance(summary),
    }
    input_file = "documents.jsonl" if summary.metric == "blanc" else "article.txt"
    commands = [
        format_command("predict", directory, input_file),
        format_command("train", directory / "best.yaml", "--out", "model"),
    ]
    leads = get_winner_leads(summary)
    metric_name = get_metric_display_name(summary.metric)
    return Overview(
        paragraphs,
        commands,
        verdict=format_race_verdict(summary),
        conditions=" ".join([format_race_conditions(summary), *summary.corpus_warnings]),
        leads={summary.chosen_on: leads} if leads else {},
        lead_label=f"the lead of config {summary.winner}, in {metric_name}",
    )


def _describe_winner(summary: ModelSummary) -> str:
    winner = next((config for config in summary.configs if config.number == summary.winner), None)
    values = [f"{key} = {value}" for key, value in (winner.values if winner else {}).items()]
    name = f"Config {summary.winner}, of {summary.counts['configs']:,} tried"
    return f"{name}: {', '.join(values)}." if values else f"{name}."


def _describe_scores(summary: ModelSummary) -> str:
    """Describe the winner's mean over its seeds, and the scores of the exported seed."""
    metric = summary.metric
    means = []
    for split, scores in summary.scores.items():
        deviation = summary.spread.get(split, {}).get(metric)
        qualifier = ", which chose it" if split == summary.chosen_on else ""
        means.append(f"{format_mean_std(scores[metric], deviation)} on {split}{qualifier}")
    mentions = ", with gold mentions," if metric == "blanc" else ""
    text = f"Its {get_metric_display_name(metric)}{mentions} is {', and '.join(means)}."
    if len(summary.by_seed) < 2:
        return text
    seed, by_split = next(iter(summary.by_seed.items()))
    exported = [f"{scores[metric]:.1f} on {split}" for split, scores in by_split.items()]
    return (
        f"{text} That is the mean of {len(summary.by_seed)} seeds. The exported model/ is seed "
        f"{seed}, which scores {', and '.join(exported)}."
    )


def _describe_importance(summary: ModelSummary) -> str:
    entries = [f"{key} ({fraction:.0%})" for key, fraction in summary.importance.items()]
    if not entries:
        return "Too few configs were tried to tell."
    return (
        f"Most of the variation in the score is due to {', '.join(entries[:MAX_LISTED_SETTINGS])}."
    )
