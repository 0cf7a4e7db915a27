"""Paired comparison of several systems on the same documents, each against the first.

Searches with several seeds are compared as configs, by their means over the seeds. Anything else is
compared as a trained model, which allows no verdict on its config.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from newstune.core.array_types import Floats
from newstune.core.config import RawContent
from newstune.core.errors import InputError
from newstune.core.tables import Table
from newstune.inspection.document_counts import DocumentCounts, Scores
from newstune.inspection.seed_counts import SeedCounts
from newstune.metrics.intervals import Estimate, compute_mean_and_std, estimate_differences
from newstune.metrics.verdicts import format_difference, format_verdict

_EQUAL_SETTINGS_MESSAGE = "They record the same settings and seeds, but their predictions differ."


@dataclass(frozen=True)
class ComparisonEntry:
    """One search or model in a comparison.

    Attributes:
        name: The path or URI by which the user named it.
        dataset_name: A description of the documents that it was scored on.
        document_counts: The per-document counts of its trained model.
        settings: Its settings by dotted key, such as `encoder.name`.
        metric: The metric of the verdict.
        notes: Caveats to print with its scores.
        stored_scores: Its scores if it has no per-document counts, and therefore no intervals.
        seed_counts: The counts of each seed of a search on the same documents, if available.
        fixed_stages: The pipeline stages that use the same trained model in all those seeds.
    """

    name: str
    dataset_name: str
    document_counts: DocumentCounts
    settings: RawContent
    metric: str
    notes: list[str] = field(default_factory=list)
    stored_scores: Scores | None = None
    seed_counts: SeedCounts | None = None
    fixed_stages: Sequence[str] = ()


@dataclass(frozen=True)
class ComparisonResult:
    """The result of `compare`.

    `print` shows it as tables, and `dataclasses.asdict` gives the JSON of `newstune compare`.

    Attributes:
        verdict: One sentence for each other system against the first.
        conditions: The documents of the verdict, and the sources of variance in its intervals.
        place: A description of the scored documents, such as the corpus and split.
        documents: The number of scored documents.
        seeds: By system, the seeds over which configs are compared. Empty for trained models.
        scores: By system and metric, in percent. With `seeds`, the means over those seeds.
        model_scores: The scores of each system's trained model, which is a search's `model/`.
        differences: Each other system's `scores` minus the first's, with 95% confidence intervals.
        settings: The settings that differ, by key and system.
        notes: Caveats, each prefixed with the name of its system.
    """

    verdict: str
    conditions: str
    place: str
    documents: int
    seeds: dict[str, list[int]]
    scores: dict[str, Scores]
    model_scores: dict[str, Scores]
    differences: dict[str, dict[str, Estimate]]
    settings: dict[str, RawContent]
    notes: list[str]

    def __str__(self) -> str:
        letters = {name: _format_system_letter(index) for index, name in enumerate(self.scores)}
        baseline, *others = letters
        legend = []
        for name, letter in letters.items():
            seeds = ", ".join(map(str, self.seeds.get(name, ())))
            legend.append(f"{letter}: {name}" + (f", the mean of seeds {seeds}" if seeds else ""))
        rows = []
        for metric in self.scores[baseline]:
            differences = [format_difference(self.differences[name][metric]) for name in others]
            rows.append(
                [metric, *(scores[metric] for scores in self.scores.values()), *differences]
            )
        columns = ["", *letters.values(), *(f"{letters[name]} - A [95%]" for name in others)]
        scores = Table(f"On {self.place}", columns, rows, "\n".join(self.notes))

        setting_rows = [[key, *map(str, values.values())] for key, values in self.settings.items()]
        settings_text = str(
            Table("The settings that differ", ["", *letters.values()], setting_rows)
        )
        if not setting_rows:
            has_equal_scores = all(
                system_scores == self.scores[baseline] for system_scores in self.scores.values()
            )
            settings_text = "No setting differs." if has_equal_scores else _EQUAL_SETTINGS_MESSAGE
        header = f"{self.verdict}\n{self.conditions}"
        return "\n\n".join([header, "\n".join(legend), str(scores), settings_text])


def _format_system_letter(index: int) -> str:
    return chr(ord("A") + index % 26) * (1 + index // 26)


def compare_entries(entries: Sequence[ComparisonEntry]) -> ComparisonResult:
    """Compare each entry with the first, which is the baseline.

    Raises:
        InputError: If the entries' tasks or documents differ.
    """
    baseline, *others = entries
    for other in others:
        _check_pairable(baseline, other)
    settings = _find_differing_settings(entries)
    model_scores = {entry.name: _compute_model_scores(entry) for entry in entries}
    notes = [f"{entry.name}: {note}" for entry in entries for note in entry.notes]

    no_verdict_reason = _find_no_verdict_reason(entries, settings)
    seeds = {}
    scores = dict(model_scores)
    counts = {entry.name: entry.document_counts.counts[:, None] for entry in entries}
    for entry in entries:
        if entry.seed_counts and not no_verdict_reason:
            seeds[entry.name] = entry.seed_counts.seeds
            counts[entry.name] = entry.seed_counts.counts
            scores_by_seed = list(
                map(baseline.document_counts.scorer, entry.seed_counts.counts.sum(0))
            )
            scores[entry.name], _ = compute_mean_and_std(scores_by_seed)
            model_score = model_scores[entry.name][baseline.metric]
            notes.append(
                f"{entry.name}: its exported model has {baseline.metric} {model_score:.2f}."
            )

    differences = {
        entry.name: _estimate_entry_differences(entry, baseline, counts, scores, settings)
        for entry in others
    }
    metric_differences = [
        differences_by_metric[baseline.metric] for differences_by_metric in differences.values()
    ]
    groups = max((entry.document_counts.groups for entry in entries), key=len)
    return ComparisonResult(
        verdict=_format_verdicts(
            metric_differences, baseline.metric, compares_configs=not no_verdict_reason
        ),
        conditions=_format_conditions(baseline.dataset_name, groups, no_verdict_reason),
        place=baseline.dataset_name,
        documents=len(groups),
        seeds=seeds,
        scores=scores,
        model_scores=model_scores,
        differences=differences,
        settings=settings,
        notes=notes,
    )


def _check_pairable(baseline: ComparisonEntry, other: ComparisonEntry) -> None:
    if baseline.document_counts.task != other.document_counts.task:
        raise InputError(
            f"{baseline.name} scores {baseline.document_counts.task:.200}, but {other.name} scores "
            f"{other.document_counts.task:.200}. Only systems with the same task can be compared."
        )
    if baseline.document_counts.keys != other.document_counts.keys:
        shared_count = len(set(baseline.document_counts.keys) & set(other.document_counts.keys))
        raise InputError(
            f"Scores from different documents cannot be paired. {baseline.name} is scored on "
            f"{baseline.dataset_name}, and {other.name} on {other.dataset_name}. "
            f"Only {shared_count} documents have the same text and gold labels in both. "
            "Pass --corpus with documents that neither was trained on."
        )


def _find_differing_settings(entries: Sequence[ComparisonEntry]) -> dict[str, RawContent]:
    settings = {}
    for key in dict.fromkeys(key for entry in entries for key in entry.settings):
        values = {entry.name: entry.settings.get(key) for entry in entries}
        present_values = [entry.settings[key] for entry in entries if key in entry.settings]
        is_missing_in_some = len(present_values) < len(entries) and not key.startswith("search.")
        if is_missing_in_some or any(value != present_values[0] for value in present_values):
            settings[key] = values
    return settings


def _find_no_verdict_reason(
    entries: Sequence[ComparisonEntry], settings: Mapping[str, RawContent]
) -> str:
    """Return why the variance between seeds is unknown, or an empty string if it is known."""
    for index, entry in enumerate(entries):
        letter = _format_system_letter(index)
        if entry.seed_counts is None or len(entry.seed_counts.seeds) < 2:
            return f"{letter} has no counts from two or more seeds on these documents"
        for stage in entry.fixed_stages:
            if any(key.startswith(f"{stage}.") for key in settings):
                return f"their {stage} models differ, and {letter}'s was trained only once"
    return ""


def _compute_model_scores(entry: ComparisonEntry) -> Scores:
    return entry.stored_scores or entry.document_counts.scorer(entry.document_counts.counts.sum(0))


def _estimate_entry_differences(
    entry: ComparisonEntry,
    baseline: ComparisonEntry,
    counts: Mapping[str, Floats],
    scores: Mapping[str, Scores],
    settings: Mapping[str, RawContent],
) -> dict[str, Estimate]:
    """Estimate each metric's difference between `entry` and `baseline`.

    `counts` and `scores` are keyed by entry name. Each count array is [document, seed, ...].
    """
    entry_scores, baseline_scores = scores[entry.name], scores[baseline.name]
    if entry.stored_scores or baseline.stored_scores:
        return {
            metric: Estimate(entry_scores[metric] - score, None, None)
            for metric, score in baseline_scores.items()
        }
    has_equal_settings = all(
        values[entry.name] == values[baseline.name] for values in settings.values()
    )
    if has_equal_settings and np.array_equal(counts[entry.name], counts[baseline.name]):
        return dict.fromkeys(baseline_scores, Estimate(0.0, 0.0, 0.0))  # the same system twice
    baseline_counts = baseline.document_counts
    return estimate_differences(
        counts[entry.name], counts[baseline.name], baseline_counts.groups, baseline_counts.scorer
    )


def _format_verdicts(differences: Sequence[Estimate], metric: str, compares_configs: bool) -> str:
    differences_by_letter = {
        _format_system_letter(index): difference for index, difference in enumerate(differences, 1)
    }
    if compares_configs:
        return " ".join(
            format_verdict(letter, "A", difference, metric)
            for letter, difference in differences_by_letter.items()
        )
    formatted_differences = ", and ".join(
        f"{letter} - A is {format_difference(difference)}"
        for letter, difference in differences_by_letter.items()
    )
    return (
        "There is no verdict on their configs, since this compares these trained models only: "
        f"{formatted_differences} {metric}."
    )


def _format_conditions(dataset_name: str, groups: Sequence[str], no_verdict_reason: str) -> str:
    size = f": {len(groups):,} documents in {len(set(groups)):,} groups" if groups else ""
    variance = "counts the variance between groups and between seeds"
    if no_verdict_reason:
        variance = f"leaves out the variance between seeds, because {no_verdict_reason}"
    return f"Scored on {dataset_name}{size}. Each 95% interval {variance}."
