"""The overview section of a weight search's report. Each number is also in a table."""

from pathlib import Path

from newstune.search.reports.glossary import get_metric_display_name
from newstune.search.reports.overview import (
    MAX_LISTED_SETTINGS,
    Overview,
    describe_test_use,
    format_command,
)
from newstune.search.weight_search.report.verdict import (
    describe_leads,
    describe_selected_weights,
    format_weight_verdict,
    get_exported_model_score,
    get_held_out_comparisons,
    get_weight_leads,
)
from newstune.search.weight_search.summary import (
    FOUND_WEIGHTS_ROW,
    GREEDY_ROW,
    NO_STRUCTURE_ROW,
    WeightSummary,
)


def build_weight_overview(summary: WeightSummary, directory: Path) -> Overview:
    """Return the overview of `summary`. Its commands refer to the search's `directory`."""
    commands = _list_commands(summary, directory)
    if summary.link_threshold is None:
        return Overview(
            {"Best config": _describe_winner(summary)}, commands, format_weight_verdict(summary)
        )

    held_out_comparisons = get_held_out_comparisons(summary)
    described_leads = "No documents are left to measure it on."
    if held_out_comparisons:
        sentences = [describe_leads(summary, system) for system in (NO_STRUCTURE_ROW, GREEDY_ROW)]
        described_leads = f"The {'. The '.join(sentences)}."
    paragraphs = {
        "Best config": _describe_winner(summary),
        "Lead over the baselines": described_leads,
        "Uncertainty": _describe_certainty(summary),
        "Importance": _describe_gains(summary),
    }
    by_system = {
        system: get_weight_leads(summary, system) for system in (NO_STRUCTURE_ROW, GREEDY_ROW)
    }
    metric = get_metric_display_name(summary.objective)
    return Overview(
        paragraphs,
        commands,
        verdict=format_weight_verdict(summary),
        conditions=_describe_conditions(summary),
        leads={
            name: {system: by_system[system][name] for system in by_system}
            for name in held_out_comparisons
        },
        lead_label=f"lead of the {FOUND_WEIGHTS_ROW} in {metric}, with 95% intervals",
    )


def _uses_given_mentions(summary: WeightSummary) -> bool:
    """Return whether a pipeline is exported whose detector was not used for the scores."""
    return summary.decisions is not None and summary.mentions != "predicted"


def _describe_conditions(summary: WeightSummary) -> str:
    sentences = [
        f"The scores are with {summary.mentions} mentions, {summary.match}-matched.",
        f"The weights, and each system's own link threshold, were chosen on {summary.chosen_on}.",
    ]
    if _uses_given_mentions(summary):
        sentences.append(
            "On raw text the pipeline must also find the mentions, and scores lower: the "
            "`evaluate` command below measures that."
        )
    return " ".join([*sentences, *summary.corpus_warnings])


def _describe_winner(summary: WeightSummary) -> str:
    scores = []
    for name, comparison in get_held_out_comparisons(summary).items():
        mean_score = comparison.systems[FOUND_WEIGHTS_ROW].get_scores()[summary.objective]
        score = f"{mean_score:.2f} {name}"
        model_score = get_exported_model_score(summary, comparison)
        if model_score is not None:
            score += f" (the mean over the seeds; {model_score:.2f} for the exported model/)"
        scores.append(score)

    sentences = [describe_selected_weights(summary)]
    if scores:
        metric = get_metric_display_name(summary.objective)
        sentences.append(
            f'With {summary.mentions} mentions, "{FOUND_WEIGHTS_ROW}" have {metric} '
            f"{' and '.join(scores)}."
        )
    return " ".join(sentences)


def _describe_certainty(summary: WeightSummary) -> str:
    sizes = [
        f"{comparison.documents:,} documents in {comparison.groups:,} groups {name}"
        for name, comparison in get_held_out_comparisons(summary).items()
    ]
    sentences = [f"The intervals are 95%, over {' and '.join(sizes)}."] if sizes else []
    if len(sizes) > 1:
        sentences.append("The comparison with the most groups gives the verdict.")
    if summary.proof and not summary.proof.winner:
        sentences.append("The winner's chains are not all proven optimal.")
    if set(summary.comparisons) - set(summary.tuning):
        sentences.append(describe_test_use(summary))
    return " ".join(sentences) or "There is no interval."


def _describe_gains(summary: WeightSummary) -> str:
    if not summary.finished:
        return "That is not known yet."
    effects = [
        f"raising {name} from 0 {'gains' if gain > 0 else 'loses'} {abs(gain):.2f}"
        for name, gain in summary.importance.items()
        if gain
    ]
    if not effects:
        return "None: no weight changes the score from what it is at 0."
    metric = get_metric_display_name(summary.objective)
    return (
        f"In {metric} on the documents that chose the weights, with the others as chosen: "
        f"{'; '.join(effects[:MAX_LISTED_SETTINGS])}."
    )


def _list_commands(summary: WeightSummary, directory: Path) -> list[str]:
    if summary.decisions is None:
        return [format_command("resolve", summary.corpus, "--weights", directory / "best.yaml")]
    commands = [format_command("predict", directory, "article.txt")]
    if _uses_given_mentions(summary):
        commands.insert(0, format_command("evaluate", directory, "--mentions", "predicted"))
    return [
        *commands,
        format_command("resolve", "problems.jsonl", "--weights", directory / "best.yaml"),
    ]
